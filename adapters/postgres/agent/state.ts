import { emptyMemory, type Memory } from '../../../domain/agent/memory.js';
import { type AgentState, initialState } from '../../../domain/agent/state.js';
import { type Db, json } from '../database.js';

// Only the open run writes these, and there is one open run at most.

export async function readAgentState(db: Db): Promise<AgentState> {
  const { state } = await db.selectFrom('agent_state').select('state').executeTakeFirstOrThrow();
  return { ...initialState, ...state };
}

export async function readMemory(db: Db): Promise<{ state: AgentState; memory: Memory }> {
  const { state, memory } = await db.selectFrom('agent_state').selectAll().executeTakeFirstOrThrow();
  return { state: { ...initialState, ...state }, memory: memory ?? emptyMemory };
}

export async function writeAgentState(
  db: Db,
  { state, memory }: { state: AgentState; memory?: Memory },
): Promise<void> {
  await db
    .updateTable('agent_state')
    .set({ state: json(state), memory: memory && json(memory) })
    .execute();
}
