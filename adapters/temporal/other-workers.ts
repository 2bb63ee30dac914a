import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcServiceError } from '@temporalio/client';
import { wakeSignal } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink, unlessGone } from './link.js';

// Two databases must never work on one task queue: each would take half of the other's signals and steps. A worker's
// identity names its database, so the others can be told from one's own.

export const workerIdentity = (databaseId: string): string => `${process.pid}@${hostname()} drover:${databaseId}`;

const isOwn = (identity: string, databaseId: string | null): boolean => identity.endsWith(` drover:${databaseId}`);

/** A live worker takes a task within moments, or 3 seconds later if the one that had cached the workflow is dead. */
const probeMs = 6000;
const notFound = 5;
const workflowQueue = 1;

/** Who took the monitor's latest workflow task, and a mark that differs for each task. */
async function lastTaker(link: TemporalLink): Promise<{ identity: string; mark: string } | null> {
  const { workflowService, options } = link.client;
  const request = { namespace: options.namespace, execution: { workflowId: link.names.monitor }, maximumPageSize: 100 };
  const reply = await callTemporal(link, () =>
    workflowService.getWorkflowExecutionHistoryReverse(request).catch((error: unknown) => {
      if (isGrpcServiceError(error) && error.code === notFound) return null;
      throw error;
    }),
  );
  const events = reply?.history?.events ?? [];
  const event = events.find((each) => each.workflowTaskStartedEventAttributes);
  const mark = `${event?.eventTime?.seconds}.${event?.eventTime?.nanos}`;
  return reply && { identity: event?.workflowTaskStartedEventAttributes?.identity ?? '', mark };
}

/**
 * The identity of a live worker of another database on this fleet's queue, or null. The server lists a dead worker for
 * minutes, and after a restore or the loss of a database those are strangers too. So this gives them a task.
 * An empty database has no id, until a process that starts at the same time gives it one.
 */
export async function findOtherWorker(
  link: TemporalLink,
  readId: () => Promise<string | null>,
): Promise<string | null> {
  const before = await lastTaker(link);
  if (before === null || isOwn(before.identity, await readId())) return null;
  await callTemporal(link, () => unlessGone(link.client.workflow.getHandle(link.names.monitor).signal(wakeSignal)));
  for (const endMs = performance.now() + probeMs; performance.now() < endMs; await sleep(200)) {
    const after = await lastTaker(link);
    if (after?.identity && after.mark !== before.mark)
      return isOwn(after.identity, await readId()) ? null : after.identity;
  }
  return null;
}

/** The workers of other databases that have polled this fleet's queue since `sinceMs`. */
export async function otherPollers(link: TemporalLink, databaseId: string, sinceMs: number): Promise<string[]> {
  const { workflowService, options } = link.client;
  const request = {
    namespace: options.namespace,
    taskQueue: { name: link.names.taskQueue },
    taskQueueType: workflowQueue,
  };
  const { pollers } = await callTemporal(link, () => workflowService.describeTaskQueue(request));
  return pollers
    .filter(({ lastAccessTime }) => Number(lastAccessTime?.seconds ?? 0) * 1000 > sinceMs)
    .map(({ identity }) => identity ?? '')
    .filter((identity) => !isOwn(identity, databaseId));
}
