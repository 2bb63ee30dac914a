import colours from 'picocolors';
import { accountOf, listActions } from '../../domain/agent/account.js';
import {
  type AgentRun,
  type AgentStatus,
  type Approval,
  type DryRun,
  type MessageView,
  type Note,
  outOfBounds,
  type TokenCount,
} from '../../domain/agent/views.js';
import { oneLine, plural } from '../../domain/format.js';
import { plainLines, relativeTime } from '../client/output.js';
import { fields, table } from '../client/table.js';

const tokensText = ({ prompt, completion }: TokenCount): string => `${prompt} in, ${completion} out`;

function llmText({ llm }: AgentStatus): string {
  if (llm === null) return 'none: the planner decides alone';
  if (llm.failing_since === null) return llm.model;
  const standIn = llm.planner_stands_in ? ', so the planner stands in' : '';
  return `${llm.model}, which began to fail ${relativeTime(llm.failing_since)}${standIn}: ${llm.error}`;
}

function nextRunText({ current_run, next_run_at }: AgentStatus): string {
  if (current_run !== null) return `run ${current_run.run} is going on, begun ${relativeTime(current_run.started_at)}`;
  if (next_run_at === null) return 'as soon as a worker is up';
  const isLate = Date.parse(next_run_at) < Date.now() - 30_000;
  return isLate ? `due ${relativeTime(next_run_at)}. Is a worker running?` : relativeTime(next_run_at);
}

export function describeStatus(status: AgentStatus): string {
  const { last_run: run, oldest_pending_at: oldest, waiting_approvals: waiting } = status;
  const pending = plural(status.pending_notifications, 'notification');
  return fields([
    ['Last run', run === null ? 'none yet' : `${run.run}, ${relativeTime(run.ended_at)} (${run.trigger}, ${run.path})`],
    ['Did', run && (listActions(run.actions) || 'nothing')],
    ['Why', run?.summary],
    ['Pending', oldest === null ? 'nothing' : `${pending}, the oldest from ${relativeTime(oldest)}`],
    ['Approvals', waiting > 0 && `${waiting} waiting. List them with: drover approve`, colours.yellow],
    ['Next run', nextRunText(status)],
    ['Autonomy', status.autonomy],
    ['LLM', llmText(status), status.llm?.failing_since ? colours.red : undefined],
    ['Tokens', status.llm && `${tokensText(status.tokens_24h)} in 24h; ${tokensText(status.tokens_total)} in all`],
  ]);
}

export function describeRun(run: AgentRun | DryRun): string {
  const actions = run.actions.map(({ outcome, detail }) => `  ${outcome}: ${oneLine(detail)}`);
  const name = run.run === null ? 'Dry run' : `Run ${run.run}`;
  const heading = `${colours.bold(`${name} (${run.path}):`)} ${actions.length === 0 ? 'no action' : plural(actions.length, 'action')}`;
  return [heading, ...actions, plainLines(run.summary)].join('\n');
}

function describeMessage({ role, content, reasoning, tool_calls = [] }: MessageView): string {
  const calls = tool_calls.map((call) => `→ ${call.name} ${JSON.stringify(call.arguments)}`);
  const thought = reasoning === undefined ? [] : [colours.dim(plainLines(reasoning))];
  return [colours.bold(`── ${role}`), ...thought, ...[content, ...calls].filter(Boolean).map(plainLines)].join('\n');
}

export function describeDryRun(run: DryRun): string {
  const size = `The prompt is about ${run.prompt_tokens} tokens${run.path === 'llm' ? '' : ', and was not sent'}.`;
  const messages = [...run.prompt, ...run.replies].map(describeMessage);
  return [...messages, describeRun(run), `${size} Nothing was changed, stored or consumed.`].join('\n\n');
}

export function describeRuns(runs: readonly AgentRun[]): string {
  if (runs.length === 0) return 'The agent has not run yet.';
  return table(runs, [
    { title: 'run', cell: ({ run }) => run, align: 'right' },
    { title: 'when', cell: ({ started_at }) => relativeTime(started_at) },
    { title: 'trigger', cell: ({ trigger }) => trigger },
    { title: 'path', cell: ({ path }) => path },
    { title: 'read', cell: ({ notifications_consumed }) => notifications_consumed, align: 'right' },
    { title: 'actions', cell: ({ actions }) => actions.length, align: 'right' },
    { title: 'summary', cell: (run) => accountOf(run), paint: ({ error }) => (error ? colours.red : undefined) },
  ]);
}

export function describeNotes(notes: readonly Note[]): string {
  if (notes.length === 0) return 'There are no notes.';
  return table(notes, [
    { title: 'id', cell: ({ id }) => id, align: 'right' },
    { title: 'by', cell: ({ author }) => author },
    { title: 'expires', cell: ({ expires_at }) => (expires_at === null ? 'never' : relativeTime(expires_at)) },
    { title: 'note', cell: ({ text }) => text },
  ]);
}

/** No table, which would cut the very difference that is to be approved. */
export function describeWaiting(approvals: readonly Approval[]): string {
  if (approvals.length === 0) return 'Nothing is waiting for approval.';
  const describe = ({
    id,
    description,
    reason,
    asked_by = 'agent',
    expires_at,
    is_out_of_bounds,
  }: Approval): string[] => [
    `${colours.bold(String(id))}  ${plainLines(description)}`,
    ...(is_out_of_bounds ? [`   ${outOfBounds}`] : []),
    `   ${oneLine(`${asked_by}: ${reason}`)} (expires ${relativeTime(expires_at)})`,
  ];
  return [...approvals.flatMap(describe), '', 'Decide with: drover approve ID, or: drover reject ID'].join('\n');
}
