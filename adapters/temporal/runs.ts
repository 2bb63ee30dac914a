import type { WorkflowExecutionDescription, WorkflowStartOptions } from '@temporalio/client';
import type { DueTask } from '../../domain/monitor/stalls.js';
import { workflowTaskTimeout } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink, unlessGone } from './link.js';

/** `missing` is no evidence about a machine: the server may be new, or the start may have been lost. */
export type WorkflowFate = 'running' | 'terminated' | 'closed' | 'missing';

/** What the server says of a workflow's latest run. It needs no worker. */
export interface RunReport {
  fate: WorkflowFate;
  runId: string;
  /** It has completed a workflow task. */
  hasBegun: boolean;
  /** Null when no workflow task is due. */
  task: DueTask | null;
  /** Of its activities under way, the one that has been tried most often. */
  activity: { name: string; attempt: number; failure: string; failureType: string } | null;
}

export interface WorkflowStart {
  type: string;
  workflowId: string;
  /** Markdown. */
  summary: string;
  args?: unknown[];
}

export const startOptions = (
  { names }: TemporalLink,
  { workflowId, summary, args }: WorkflowStart,
): WorkflowStartOptions => ({
  workflowId,
  args,
  staticSummary: summary,
  taskQueue: names.taskQueue,
  workflowTaskTimeout,
  workflowIdConflictPolicy: 'USE_EXISTING',
});

/** Does nothing if it is running already. */
export async function startRun(link: TemporalLink, start: WorkflowStart): Promise<void> {
  await callTemporal(link, () => link.client.workflow.start(start.type, startOptions(link, start)));
}

/** Ends a run and starts a new one in the same step, so that nobody takes it for one that a person has terminated. */
export async function restartRun(link: TemporalLink, start: WorkflowStart): Promise<void> {
  const options = { ...startOptions(link, start), workflowIdConflictPolicy: 'TERMINATE_EXISTING' } as const;
  await callTemporal(link, () => link.client.workflow.start(start.type, options));
}

const describe = (link: TemporalLink, workflowId: string): Promise<WorkflowExecutionDescription | null> =>
  callTemporal(link, () => unlessGone(link.client.workflow.getHandle(workflowId).describe()));

function fateOf(description: WorkflowExecutionDescription | null): WorkflowFate {
  const status = description?.status.name;
  if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW') return 'running';
  if (status === 'TERMINATED') return 'terminated';
  return status === undefined ? 'missing' : 'closed';
}

/** The server has a task done again, through no fault of the workflow's, when signals keep arriving during it. */
const repeatedBySignals = [1, 17];
const startToClose = 1;

/** A task's count of attempts starts again with each new signal, so the end of the history is read too. */
async function describeDueTask(
  link: TemporalLink,
  execution: { workflowId: string; runId: string },
  attempt: number,
): Promise<DueTask> {
  const { workflowService, options } = link.client;
  const request = { namespace: options.namespace, execution, maximumPageSize: 100 };
  const { history } = await callTemporal(link, () => workflowService.getWorkflowExecutionHistoryReverse(request));
  const newestFirst = history?.events ?? [];
  const completed = newestFirst.findIndex((event) => event.workflowTaskCompletedEventAttributes);
  const since = completed === -1 ? newestFirst : newestFirst.slice(0, completed);
  const recorded = since.filter(
    ({ workflowTaskFailedEventAttributes: failed, workflowTaskTimedOutEventAttributes: timedOut }) =>
      (failed && !repeatedBySignals.includes(failed.cause ?? 0)) || timedOut?.timeoutType === startToClose,
  ).length;
  const latest = since.find(
    (event) => event.workflowTaskScheduledEventAttributes || event.workflowTaskStartedEventAttributes,
  );
  const dueAt = since.findLast((event) => event.workflowTaskScheduledEventAttributes)?.eventTime;
  return {
    // Only the first of several attempts in a row is recorded.
    failures: recorded === 0 ? 0 : recorded + Math.max(0, attempt - 2),
    dueSinceMs: dueAt ? Number(dueAt.seconds) * 1000 : null,
    takenSinceMs: latest?.workflowTaskStartedEventAttributes ? Number(latest.eventTime?.seconds) * 1000 : null,
  };
}

export async function describeRun(link: TemporalLink, workflowId: string): Promise<RunReport> {
  const found = await describe(link, workflowId);
  if (found === null) return { fate: 'missing', runId: '', hasBegun: false, task: null, activity: null };
  const { runId, historyLength, raw } = found;
  const pending = raw.pendingWorkflowTask;
  const [activity] = (raw.pendingActivities ?? []).toSorted((a, b) => (b.attempt ?? 0) - (a.attempt ?? 0));
  return {
    fate: fateOf(found),
    runId,
    hasBegun: historyLength > 3,
    task: pending ? await describeDueTask(link, { workflowId, runId }, pending.attempt ?? 1) : null,
    activity: activity
      ? {
          name: activity.activityType?.name ?? '',
          attempt: activity.attempt ?? 1,
          failure: activity.lastFailure?.message ?? '',
          failureType: activity.lastFailure?.applicationFailureInfo?.type ?? '',
        }
      : null,
  };
}

export const readFate = async (link: TemporalLink, workflowId: string): Promise<WorkflowFate> =>
  fateOf(await describe(link, workflowId));
