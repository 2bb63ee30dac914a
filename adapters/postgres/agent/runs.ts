import { type Selectable, sql } from 'kysely';
import type { Wake } from '../../../domain/agent/steps.js';
import type { AgentRun, ConversationRun, TokenCount } from '../../../domain/agent/views.js';
import { deleteInBatches } from '../batches.js';
import { type Db, json } from '../database.js';
import type { RunStep, RunsTable, RunWork } from './tables.js';

export type { RunStep, RunWork };

export interface OpenRun extends Pick<RunsTable, 'run' | 'key' | 'started_at' | 'trigger'> {
  work: RunWork;
}

export interface PageOfRows {
  limit: number;
  before?: number | undefined;
}

type RunRow = Omit<Selectable<RunsTable>, 'key' | 'work'>;
export type RunHead = Omit<ConversationRun, 'messages' | 'notifications'>;

const runColumns = [
  'run',
  'started_at',
  'ended_at',
  'trigger',
  'path',
  'summary',
  'actions',
  'status',
  'error',
  'notifications_consumed',
  'llm_calls',
  'prompt_tokens',
  'completion_tokens',
] as const;

function headOf({ prompt_tokens, completion_tokens, ...row }: RunRow): RunHead {
  return { ...row, tokens: { prompt: prompt_tokens, completion: completion_tokens } };
}

export const hasEnded = (run: RunHead): run is AgentRun => run.ended_at !== null;

/** With `run`, only if that is the one. */
export async function findOpenRun(db: Db, run?: number): Promise<OpenRun | null> {
  const row = await db
    .selectFrom('agent_runs')
    .select(['run', 'key', 'started_at', 'trigger', 'work'])
    .where('ended_at', 'is', null)
    .executeTakeFirst();
  return row?.work && (run ?? row.run) === row.run ? { ...row, work: row.work } : null;
}

/** Takes the next number. Null when a run with this key has come and gone. */
export async function insertRun(db: Db, { key, trigger }: Wake, work: RunWork): Promise<number | null> {
  const row = await db
    .insertInto('agent_runs')
    .values({
      run: sql`(select coalesce(max(run), 0) + 1 from agent_runs)`,
      key,
      trigger,
      started_at: work.situation.now,
      status: work.situation.status,
      work: json(work),
    })
    .onConflict((conflict) => conflict.column('key').doNothing())
    .returning('run')
    .executeTakeFirst();
  return row?.run ?? null;
}

/** False when the run has ended meanwhile. `usage` is that of one more LLM call. */
export async function updateWork(db: Db, run: number, work: RunWork, usage?: TokenCount): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable('agent_runs')
    .set((value) => ({
      work: json(work),
      llm_calls: value('llm_calls', '+', usage ? 1 : 0),
      prompt_tokens: value('prompt_tokens', '+', usage?.prompt ?? 0),
      completion_tokens: value('completion_tokens', '+', usage?.completion ?? 0),
    }))
    .where('run', '=', run)
    .where('ended_at', 'is', null)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

export type RunEnd = Pick<
  AgentRun,
  'ended_at' | 'path' | 'status' | 'summary' | 'error' | 'actions' | 'notifications_consumed'
>;

/** Null when it had ended already. */
export async function endRun(db: Db, run: number, end: RunEnd): Promise<RunHead | null> {
  const row = await db
    .updateTable('agent_runs')
    .set({ ...end, actions: json(end.actions), work: null })
    .where('run', '=', run)
    .where('ended_at', 'is', null)
    .returning(runColumns)
    .executeTakeFirst();
  return row === undefined ? null : headOf(row);
}

export async function findRun(db: Db, run: number): Promise<RunHead | null> {
  const row = await db.selectFrom('agent_runs').select(runColumns).where('run', '=', run).executeTakeFirst();
  return row === undefined ? null : headOf(row);
}

/** Oldest first. Only the last can be open. */
export async function pageOfRuns(db: Db, page: PageOfRows): Promise<RunHead[]> {
  let query = db.selectFrom('agent_runs').select(runColumns).orderBy('run', 'desc').limit(page.limit);
  if (page.before !== undefined) query = query.where('run', '<', page.before);
  return (await query.execute()).reverse().map(headOf);
}

export function tokensSince(db: Db, since: string): Promise<TokenCount> {
  return db
    .selectFrom('agent_runs')
    .select([
      sql<number>`coalesce(sum(prompt_tokens), 0)`.as('prompt'),
      sql<number>`coalesce(sum(completion_tokens), 0)`.as('completion'),
    ])
    .where('started_at', '>=', since)
    .executeTakeFirstOrThrow();
}

export interface StoredStep extends RunStep {
  id: number;
  run: number;
  at: string;
}

/** Of the runs from `first` to `last`, in order. */
export function stepsOfRuns(db: Db, first: number, last = first): Promise<StoredStep[]> {
  return db
    .selectFrom('agent_steps')
    .selectAll()
    .where('run', '>=', first)
    .where('run', '<=', last)
    .orderBy('id')
    .execute();
}

/** Fails if one of the keys is taken, so of two attempts at a step only one counts. */
export async function insertSteps(db: Db, run: number, steps: readonly RunStep[]): Promise<void> {
  const at = new Date().toISOString();
  const rows = steps.map(({ key, message, turn, action }) => {
    return {
      run,
      key,
      at,
      message: message && json(message),
      turn: turn && json(turn),
      action: action && json(action),
    };
  });
  await db.insertInto('agent_steps').values(rows).execute();
}

/** Removes what ended before `cutoff`, but never the last run, from which the numbers go on. */
export async function pruneAgentTables(db: Db, cutoff: string): Promise<void> {
  await deleteInBatches(db, 'agent_runs', sql`started_at < ${cutoff} and run < (select max(run) from agent_runs)`, 200);
  await db.deleteFrom('agent_approvals').where('decided_at', '<', cutoff).execute();
  await db.deleteFrom('agent_notes').where('expires_at', '<', cutoff).execute();
}
