import { pageOfApprovals } from '../../adapters/postgres/agent/approvals.js';
import { consumedByRuns, notificationsByIds, pageOfInbox } from '../../adapters/postgres/agent/inbox.js';
import {
  findOpenRun,
  hasEnded,
  type PageOfRows,
  pageOfRuns,
  stepsOfRuns,
  tokensSince,
} from '../../adapters/postgres/agent/runs.js';
import { readAgentState } from '../../adapters/postgres/agent/state.js';
import { countPending } from '../../adapters/postgres/notifications.js';
import { nextRunMs, scheduleOf } from '../../domain/agent/state.js';
import type { AgentNotification, AgentRun, AgentStatus, Approval, ConversationRun } from '../../domain/agent/views.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { readSettings } from '../settings.js';
import { readApprovals } from './assess.js';
import { viewOf } from './transcript.js';

type Deps = Needs<'dataDir' | 'fleet' | 'llm' | 'markets' | 'node' | 'webhook' | 'workload'>;

const notificationsShownInRun = 100;

export async function agentStatus(ctx: Deps): Promise<AgentStatus> {
  const [runs, { count, oldest_at }, state, settings, approvals, tokens_24h] = await Promise.all([
    pageOfRuns(ctx.db, { limit: 2 }),
    countPending(ctx.db),
    readAgentState(ctx.db),
    readSettings(ctx),
    readApprovals(ctx),
    tokensSince(ctx.db, toIso(ctx.clock.nowMs() - dayMs)),
  ]);
  const open = runs.find((run) => run.ended_at === null);
  const nextMs = nextRunMs(scheduleOf(state, settings), oldest_at === null ? null : Date.parse(oldest_at));
  const { outage } = state;
  return {
    pending_notifications: count,
    oldest_pending_at: oldest_at,
    last_run: runs.findLast(hasEnded) ?? null,
    next_run_at: state.lastEndedMs === null ? null : toIso(Math.max(nextMs, state.lastEndedMs)),
    current_run: open ? { run: open.run, started_at: open.started_at, trigger: open.trigger } : null,
    autonomy: settings.autonomy,
    waiting_approvals: approvals.filter((approval) => approval.state === 'waiting').length,
    llm: ctx.llm && {
      model: ctx.llm.model,
      failing_since: outage?.since ?? null,
      error: outage?.error ?? null,
      planner_stands_in: outage?.plannerStoodIn ?? false,
    },
    tokens_24h,
    tokens_total: state.tokens,
  };
}

export async function listRuns(ctx: Deps, page: PageOfRows): Promise<AgentRun[]> {
  const runs = await pageOfRuns(ctx.db, { ...page, limit: page.limit + 1 });
  return runs.filter(hasEnded).slice(-page.limit);
}

export async function readConversation(ctx: Deps, page: PageOfRows): Promise<ConversationRun[]> {
  const heads = await pageOfRuns(ctx.db, page);
  const runs = new Map<number | null, ConversationRun>(
    heads.map((head) => [head.run, { ...head, notifications: [], messages: [] }]),
  );
  const [first, last] = [heads[0]?.run ?? 0, heads.at(-1)?.run ?? 0];
  for (const notification of await consumedByRuns(ctx.db, first, last, notificationsShownInRun)) {
    runs.get(notification.consumed_by_run)?.notifications.push(notification);
  }
  // A run consumes its notifications and stores its actions only when it ends, but they belong before its words.
  const open = await findOpenRun(ctx.db, last);
  const going = runs.get(last)?.ended_at === null ? runs.get(last) : undefined;
  if (open !== null && going !== undefined) {
    const ids = (open.work.shown?.ids ?? open.work.pendingIds).slice(0, notificationsShownInRun);
    going.notifications = (await notificationsByIds(ctx.db, ids)).map(({ subject: _subject, ...shown }) => shown);
  }
  for (const { id, run, at, message, action } of await stepsOfRuns(ctx.db, first, last)) {
    if (action !== null && run === going?.run) going.actions.push(action);
    if (message !== null) runs.get(run)?.messages.push({ id, at, ...viewOf(message) });
  }
  return [...runs.values()];
}

export const listNotifications = (ctx: Deps, page: Parameters<typeof pageOfInbox>[1]): Promise<AgentNotification[]> =>
  pageOfInbox(ctx.db, page);

export const listApprovals = (ctx: Deps, page: Parameters<typeof pageOfApprovals>[1]): Promise<Approval[]> =>
  pageOfApprovals(ctx.db, page);
