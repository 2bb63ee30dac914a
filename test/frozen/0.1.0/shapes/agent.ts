import type { Offer } from './market.js';

export type Trigger = 'start' | 'timer' | 'notification' | 'nudge' | 'manual';

export type RunPath = 'llm' | 'fast' | 'planner';

export interface AgentAction {
  tool: string;
  arguments: Record<string, unknown>;
  outcome: 'done' | 'refused' | 'waiting' | 'withheld';
  detail: string;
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
  summary: string;
  actions: AgentAction[];
  status: string;
  error: string | null;
  notifications_consumed: number;
  llm_calls: number;
  tokens: TokenCount;
}

export interface AgentStatus {
  pending_notifications: number;
  oldest_pending_at: string | null;
  last_run: AgentRun | null;
  next_run_at: string | null;
  current_run: { run: number; started_at: string; trigger: Trigger } | null;
  autonomy: 'auto' | 'approve' | 'observe';
  waiting_approvals: number;
  llm: { model: string; failing_since: string | null; error: string | null; planner_stands_in: boolean } | null;
  tokens_24h: TokenCount;
  tokens_total: TokenCount;
}

export interface AgentNotification {
  id: number;
  at: string;
  text: string;
  consumed_by_run: number | null;
}

export interface MessageView {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
  reasoning?: string;
  tool_calls?: { id: string; name: string; arguments: Record<string, unknown> }[];
  tool_call_id?: string;
}

export interface ConversationRun extends Omit<AgentRun, 'ended_at' | 'path'> {
  ended_at: string | null;
  path: RunPath | null;
  notifications: AgentNotification[];
  messages: (MessageView & { id: number; at: string })[];
}

export interface DryRun extends Omit<AgentRun, 'run'> {
  run: null;
  dry_run: true;
  prompt: MessageView[];
  prompt_tokens: number;
  replies: MessageView[];
}

export interface MessageReceipt {
  ok: true;
  id: number;
  run: AgentRun | null;
}

export type ToolCategory = 'read-only' | 'costs money' | 'destructive' | 'health' | 'escalation' | 'memory';

export interface ToolView {
  name: string;
  description: string;
  category: ToolCategory;
  parameters: Record<string, unknown>;
}

export type ApprovalRequest =
  { tool: 'launch_instance'; offer: Offer } | { tool: 'stop_instance'; uuid: string; label: string };

export interface Approval {
  id: number;
  run: number;
  request: ApprovalRequest;
  description: string;
  reason: string;
  state: 'waiting' | 'approved' | 'rejected' | 'expired' | 'refused';
  asked_at: string;
  expires_at: string;
  decided_at: string | null;
  outcome: string | null;
}

export interface ApprovalReceipt {
  ok: true;
  approval: Approval;
}

export interface Note {
  id: number;
  at: string;
  text: string;
  author: 'agent' | 'operator';
  expires_at: string | null;
}

export interface InboxItem {
  id: number;
  text: string;
}

export interface AgentWorkflowStatus {
  doing: string;
  inbox: InboxItem[];
  queued_signals: number;
  last_run: { run: number; summary: string } | null;
  next_run_at: string | null;
}
