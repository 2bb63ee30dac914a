import { randomUUID } from 'node:crypto';
import { type RawSignal, screenSignal } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink } from './link.js';

import { startOptions, type WorkflowStart } from './runs.js';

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
