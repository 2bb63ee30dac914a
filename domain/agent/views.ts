import type { SettingChange } from '../audit/entry.js';
import type { State } from '../instance/lifecycle.js';
import type { ReleasedOffer } from '../views/released.js';
/**
 * What the agent's routes answer. Lists are oldest first: the newest `limit` rows before the id or run `before`.
 *
 * | route                                        | answer                                               |
 * | -------------------------------------------- | ---------------------------------------------------- |
 * | GET    /api/agent                            | AgentStatus                                          |
 * | GET    /api/agent/runs                       | AgentRun[], ended ones                               |
 * | GET    /api/agent/conversation               | ConversationRun[], the run in progress included      |
 * | GET    /api/agent/notifications?pending=true | AgentNotification[], all of them without `pending`   |
 * | GET    /api/agent/tools                      | ToolView[]                                           |
 * | POST   /api/tools/{name}                     | what the tool answers the model                      |
 * | GET    /api/agent/snapshot                   | Snapshot                                             |
 * | POST   /api/agent/run {dry_run?}             | AgentRun once it has ended, or DryRun                |
 * | POST   /api/agent/message {text, wait?}      | MessageReceipt. `wait` is a duration, 10m at most    |
 * | GET    /api/agent/approvals?state=waiting    | Approval[], decided ones too without `state`         |
 * | POST   /api/agent/approve {id}               | ApprovalReceipt, or 409 when the guard refuses       |
 * | POST   /api/agent/reject {id, reason?}       | ApprovalReceipt                                      |
 * | GET    /api/agent/notes                      | Note[], those in force                               |
 * | POST   /api/agent/notes {text, expires_in?}  | Note                                                 |
 * | DELETE /api/agent/notes/{id}                 | {ok}                                                 |
 */

/** `nudge` is a change that is worth a look but is no notification, such as freed budget or moved demand. */
export type Trigger = 'start' | 'timer' | 'notification' | 'nudge' | 'manual';

export type RunPath = 'llm' | 'fast' | 'planner';

/** A tool call that changes something, or was meant to. */
export interface AgentAction {
  tool: string;
  arguments: Record<string, unknown>;
  /** `waiting` is for the operator's approval. `withheld` is what `autonomy=observe` or a dry run would have done. */
  outcome: 'done' | 'refused' | 'waiting' | 'withheld';
  /** One line for people: `Launched offer 123 (1x RTX 5090, $0.52/h)`. */
  detail: string;
  /** It waits because the agent may not do it unasked, whatever the `autonomy`. */
  is_out_of_bounds?: true;
}

export interface TokenCount {
  prompt: number;
  completion: number;
}

export interface AgentRun {
  run: number;
  started_at: string;
  ended_at: string;
  trigger: Trigger;
  path: RunPath;
  /** Why it did or did not act. On the `llm` path these are the model's words, and only `actions` says what it did. */
  summary: string;
  actions: AgentAction[];
  /** Where the fleet stood when the run began, in the planner's words. */
  status: string;
  /** Why the LLM gave no answer, or why the run was cut short. */
  error: string | null;
  notifications_consumed: number;
  llm_calls: number;
  tokens: TokenCount;
}

export interface AgentStatus {
  pending_notifications: number;
  oldest_pending_at: string | null;
  last_run: AgentRun | null;
  /** Null before the first run. In the past while a run is in progress or no worker is up. */
  next_run_at: string | null;
  current_run: { run: number; started_at: string; trigger: Trigger } | null;
  autonomy: 'auto' | 'approve' | 'observe';
  waiting_approvals: number;
  /** Null when the planner decides alone. */
  llm: { model: string; failing_since: string | null; error: string | null; planner_stands_in: boolean } | null;
  tokens_24h: TokenCount;
  tokens_total: TokenCount;
}

export interface AgentNotification {
  id: number;
  at: string;
  text: string;
  /** Null while it is pending. */
  consumed_by_run: number | null;
}

export interface MessageView {
  role: 'system' | 'user' | 'assistant' | 'tool';
  /** JSON for the role `tool`. */
  content: string;
  reasoning?: string;
  tool_calls?: { id: string; name: string; arguments: Record<string, unknown> }[];
  /** The call that a `tool` message answers. */
  tool_call_id?: string;
}

/** A run with all that was said in it. `ended_at` and `path` are null, and `summary` is empty, while it goes on. */
export interface ConversationRun extends Omit<AgentRun, 'ended_at' | 'path'> {
  ended_at: string | null;
  path: RunPath | null;
  /** The first 100 that it consumed. */
  notifications: AgentNotification[];
  /** Empty unless the LLM was asked. */
  messages: (MessageView & { id: number; at: string })[];
}

/** What a run would do now. Nothing was stored, consumed or changed. */
export interface DryRun extends Omit<AgentRun, 'run'> {
  run: null;
  dry_run: true;
  /** The first request to the LLM, also when the run would not have sent it. */
  prompt: MessageView[];
  prompt_tokens: number;
  /** The model's replies and the results of its calls. */
  replies: MessageView[];
}

export interface MessageReceipt {
  ok: true;
  /** The notification that carries the message. */
  id: number;
  /** The run that read it, whose summary is the answer. Null without `wait`, or when the wait ran out. */
  run: AgentRun | null;
}

export type ToolCategory = 'read-only' | 'costs money' | 'destructive' | 'health' | 'escalation' | 'memory';

export interface ToolView {
  name: string;
  description: string;
  category: ToolCategory;
  /** It changes nothing. */
  read_only?: boolean;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
}

/** `copy`, from 2 on, tells several launches of one offer apart. */
export type ApprovalRequest<S extends State = State> =
  | { tool: 'launch_instance'; offer: ReleasedOffer; copy?: number; bid_dph?: number }
  | ('parked' extends S ? Change : { tool: 'stop_instance'; uuid: string; label: string });

/** What a tool can do to the fleet, apart from a launch. */
export type Change =
  | { tool: MachineTool | 'replace_instance'; uuid: string; label: string }
  | { tool: 'ban_host'; host: number | string }
  | { tool: 'propose_settings'; changes: SettingChange[] };

export type MachineTool = 'stop_instance' | 'park_instance' | 'unpark_instance';

/** `expired` ran out of time or was withdrawn, as its outcome says. `refused` was approved, but the guard or the market then said no. */
export const approvalStates = ['waiting', 'approved', 'rejected', 'expired', 'refused'] as const;

/** The outcome of an approval that has had its effect. */
export const carriedOut = 'carried out';

export interface Approval<S extends State = State> {
  id: number;
  /** 0 when it was asked through MCP. */
  run: number;
  /** `agent`, `planner`, or whoever called the tool through MCP. */
  asked_by?: string;
  /** It would have been carried out under `autonomy=auto`, had it not gone well past the goal. */
  is_out_of_bounds?: boolean;
  request: ApprovalRequest<S>;
  /** `Launch offer 123 (1x RTX 5090, $0.52/h)`. */
  description: string;
  /** The agent's. */
  reason: string;
  state: (typeof approvalStates)[number];
  asked_at: string;
  expires_at: string;
  decided_at: string | null;
  /** What came of it, or the operator's reason for rejecting it. */
  outcome: string | null;
}

export interface ApprovalReceipt<S extends State = State> {
  ok: true;
  approval: Approval<S>;
}

export interface Note {
  id: number;
  at: string;
  text: string;
  author: 'agent' | 'operator';
  expires_at: string | null;
}

/** Why an approval with `is_out_of_bounds` waits. */
export const outOfBounds = 'The planner did not propose it, and it goes well past the goal.';
