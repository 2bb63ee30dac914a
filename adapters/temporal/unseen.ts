import { defaultPayloadConverter } from '@temporalio/common';
import type { QueuedSignal } from '../../domain/agent/steps.js';
import { type Actor, temporalActor } from '../../domain/audit/actor.js';
import { type InstanceInput, screenSignal, whyUnreadable } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink } from './link.js';

/** What people have asked of a run, as its history has it. */
export interface Requests {
  /** Each with a key that is the same whenever it is read. */
  signals: (QueuedSignal & { isSeen: boolean })[];
  isCancelled: boolean;
  /** The kill that an instance's run was started with. */
  carriedKill: Pick<InstanceInput, 'killReason' | 'killedBy'> | undefined;
}

/** It needs no worker, so it can save what was asked of a run that has stalled. */
export async function readRequests(link: TemporalLink, workflowId: string, runId: string): Promise<Requests> {
  const run = link.client.workflow.getHandle(workflowId, runId);
  const events = (await callTemporal(link, () => run.fetchHistory(), 60_000)).events ?? [];
  const lastSeen = events.findLastIndex((event) => event.workflowTaskCompletedEventAttributes);
  const signals = events.flatMap(({ workflowExecutionSignaledEventAttributes: signal }, index) => {
    if (!signal) return [];
    const screened = screenSignal({ signalName: signal.signalName, input: signal.input?.payloads });
    const [input, another] = screened.input.map((payload) => defaultPayloadConverter.fromPayload(payload));
    const problem = another === undefined ? (whyUnreadable(input) ?? undefined) : 'it takes one input';
    return [
      {
        key: `${runId}:${index}`,
        name: screened.signalName,
        input,
        problem,
        identity: signal.identity ?? undefined,
        isSeen: index < lastSeen,
      },
    ];
  });
  const [started] = events[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
  return {
    signals,
    isCancelled: events.some((event) => event.workflowExecutionCancelRequestedEventAttributes),
    carriedKill: (started && defaultPayloadConverter.fromPayload<InstanceInput | null>(started)) ?? undefined,
  };
}

/** Who cancelled or terminated a workflow, and why. It never fails: not knowing must not keep a machine alive. */
export async function readEnder(link: TemporalLink, workflowId: string): Promise<Actor> {
  const history = await callTemporal(link, () => link.client.workflow.getHandle(workflowId).fetchHistory()).catch(
    () => null,
  );
  for (const event of history?.events?.toReversed() ?? []) {
    const {
      workflowExecutionTerminatedEventAttributes: ended,
      workflowExecutionCancelRequestedEventAttributes: cancel,
    } = event;
    if (ended) return temporalActor(ended.identity, ended.reason);
    if (cancel) return temporalActor(cancel.identity, cancel.cause);
  }
  return temporalActor();
}
