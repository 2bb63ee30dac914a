import type { ColumnType, Generated } from 'kysely';
import type { Situation } from '../../../domain/agent/briefing.js';
import type { ChatMessage } from '../../../domain/agent/llm.js';
import type { Memory } from '../../../domain/agent/memory.js';
import type { AgentState } from '../../../domain/agent/state.js';
import type { LlmFailure, Turn } from '../../../domain/agent/tool-loop.js';
import type { AgentAction, Approval, Note, RunPath, Trigger } from '../../../domain/agent/views.js';
import type { Capacity } from '../../../domain/agent/withdrawal.js';

/** Read as a value, written as text with `json()`, and optional on insert. */
type Json<T> = ColumnType<T, string | null | undefined, string | null>;

/** What a run needs only until it has ended. */
export interface RunWork {
  situation: Situation;
  proposesChange: boolean;
  /** The notifications that were pending when it began. */
  pendingIds: number[];
  /** What its LLM was shown: which of those, and how many proposed calls and messages. Null until it has replied. */
  shown: { ids: number[]; calls: number; messages: number; isInstructed?: boolean } | null;
  /** The call that was begun last, of those that change something. */
  attempting: string | null;
  /** Set once the planner has taken the run over. */
  standsInFor: LlmFailure | null;
}

export interface RunsTable {
  run: number;
  key: string;
  started_at: string;
  ended_at: string | null;
  trigger: Trigger;
  path: RunPath | null;
  status: string;
  summary: Generated<string>;
  error: string | null;
  actions: Json<AgentAction[]>;
  notifications_consumed: Generated<number>;
  llm_calls: Generated<number>;
  prompt_tokens: Generated<number>;
  completion_tokens: Generated<number>;
  work: Json<RunWork | null>;
}

/** A finished step of a run. Its key makes a retry find the result instead of doing the step again. */
export interface RunStep {
  key: string;
  /** Null for the planner's calls, which are no part of the conversation. */
  message: ChatMessage | null;
  turn: Turn | null;
  action: AgentAction | null;
}

export interface AgentTables {
  agent_state: { state: Json<AgentState | null>; memory: Json<Memory | null> };
  agent_runs: RunsTable;
  agent_steps: {
    id: Generated<number>;
    run: number;
    key: string;
    at: string;
    message: Json<RunStep['message']>;
    turn: Json<RunStep['turn']>;
    action: Json<RunStep['action']>;
  };
  agent_notes: Omit<Note, 'id'> & { id: Generated<number>; run: number | null };
  agent_approvals: Omit<Approval, 'id' | 'request'> & {
    id: Generated<number>;
    target: string;
    request: Json<Approval['request']>;
    capacity: Json<Capacity>;
  };
}
