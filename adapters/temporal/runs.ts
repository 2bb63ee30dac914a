import { randomUUID } from 'node:crypto';
import type { WorkflowStartOptions } from '@temporalio/client';
import { type RawSignal, screenSignal, workflowTaskTimeout } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink, unlessGone } from './link.js';

/** `missing` is no evidence about a machine: the server may be new, or the start may have been lost. */
export type WorkflowFate = 'running' | 'terminated' | 'closed' | 'missing';

/** What the server says of a workflow's latest run. It needs no worker. */
export interface RunReport {
  fate: WorkflowFate;
  runId: string;
  /** It has completed a workflow task. */
  hasBegun: boolean;
  /** The workflow task that is due, if any. Its attempts count the times that it has failed or timed out, plus one. */
  task: { attempt: number; scheduledMs: number } | null;
  /** Of its activities under way, the one that has been tried most often. */
  activity: { name: string; attempt: number; failure: string } | null;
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

export async function describeRun(link: TemporalLink, workflowId: string): Promise<RunReport> {
  const found = await callTemporal(link, () => unlessGone(link.client.workflow.getHandle(workflowId).describe()));
  if (found === null) return { fate: 'missing', runId: '', hasBegun: false, task: null, activity: null };
  const { status, runId, historyLength, raw } = found;
  const isRunning = status.name === 'RUNNING' || status.name === 'CONTINUED_AS_NEW';
  const task = raw.pendingWorkflowTask;
  const [activity] = (raw.pendingActivities ?? []).toSorted((a, b) => (b.attempt ?? 0) - (a.attempt ?? 0));
  return {
    fate: isRunning ? 'running' : status.name === 'TERMINATED' ? 'terminated' : 'closed',
    runId,
    hasBegun: historyLength > 3,
    task: task ? { attempt: task.attempt ?? 1, scheduledMs: Number(task.scheduledTime?.seconds ?? 0) * 1000 } : null,
    activity: activity
      ? {
          name: activity.activityType?.name ?? '',
          attempt: activity.attempt ?? 1,
          failure: activity.lastFailure?.message ?? '',
        }
      : null,
  };
}

export const readFate = async (link: TemporalLink, workflowId: string): Promise<WorkflowFate> =>
  (await describeRun(link, workflowId)).fate;

/** drover's own signals only point at rows, which a new run reads anyway. */
const ownSignals = ['wake', 'notify', 'nudge'];
const mostResentSignals = 100;

/** The signals from people that came after the start of a run's last completed task, so that it never saw them. */
async function unseenSignals(link: TemporalLink, workflowId: string, runId: string): Promise<RawSignal[]> {
  const history = await callTemporal(
    link,
    () => link.client.workflow.getHandle(workflowId, runId).fetchHistory(),
    60_000,
  );
  const events = history.events ?? [];
  const seen = events.findLastIndex((event) => event.workflowTaskCompletedEventAttributes);
  return events
    .slice(seen + 1)
    .flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? [])
    .filter(({ signalName }) => !ownSignals.includes(signalName ?? ''))
    .map(({ signalName, input }) => ({ signalName, input: input?.payloads }))
    .slice(-mostResentSignals);
}

/**
 * Ends a stalled run and starts a new one in the same step, so that nobody can take the first for one that a person
 * has terminated. The new run gets the signals that the old one never saw.
 */
export async function restartRun(link: TemporalLink, start: WorkflowStart, stalledRunId: string): Promise<void> {
  const { workflow, workflowService, options } = link.client;
  const { workflowId } = start;
  await callTemporal(link, () =>
    workflow.start(start.type, { ...startOptions(link, start), workflowIdConflictPolicy: 'TERMINATE_EXISTING' }),
  );
  for (const { signalName, input } of (await unseenSignals(link, workflowId, stalledRunId)).map(screenSignal)) {
    await callTemporal(link, () =>
      workflowService.signalWorkflowExecution({
        namespace: options.namespace,
        identity: options.identity,
        requestId: randomUUID(),
        workflowExecution: { workflowId },
        signalName,
        input: { payloads: input },
      }),
    );
  }
}
