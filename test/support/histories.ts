import { randomUUID } from 'node:crypto';
import type { WorkflowHandle } from '@temporalio/client';
import { defaultPayloadConverter, type Payload } from '@temporalio/common';
import { expect } from 'vitest';
import { eventually, type TestFleet } from './fleet.js';

export const decoded = (payload) => payload && defaultPayloadConverter.fromPayload(payload);

export const workflowOf = (fleet: TestFleet, workflowId: string, runId?: string): WorkflowHandle =>
  fleet.ctx.temporal.client.workflow.getHandle(workflowId, runId);

/** The lines that the Web UI shows for a run's activities and timers, without their Markdown escapes. */
export async function summariesOf(workflow: WorkflowHandle): Promise<string[]> {
  const { events } = await workflow.fetchHistory();
  // The Web UI shows a timer's start and its cancellation as one line.
  const begun = events.filter((event) => !event.timerCanceledEventAttributes);
  return begun.flatMap(({ userMetadata }) => decoded(userMetadata?.summary)?.replaceAll('\\', '') ?? []);
}

/** Sends bytes as they are, which the SDK's own client would refuse to. */
export async function signalRaw(fleet: TestFleet, workflowId: string, signalName: string, payload: Payload) {
  const { workflowService, options } = fleet.ctx.temporal.client;
  await workflowService.signalWorkflowExecution({
    namespace: options.namespace,
    workflowExecution: { workflowId },
    requestId: randomUUID(),
    signalName,
    input: { payloads: [payload] },
  });
}

export const jsonPayload = (text: string, metadata: Record<string, string> = {}): Payload => ({
  metadata: Object.fromEntries(
    Object.entries({ encoding: 'json/plain', ...metadata }).map(([key, value]) => [key, Buffer.from(value)]),
  ),
  data: Buffer.from(text),
});

/** Sends signals that change nothing until the run continues as new, and answers with the length that it reached. */
export async function fillUntilContinued(workflow: WorkflowHandle, signal: string, input?: unknown): Promise<number> {
  const { runId, workflowId } = await workflow.describe();
  const run = workflow.client.getHandle(workflowId, runId);
  while ((await run.describe()).status.name === 'RUNNING') {
    await Promise.all(Array.from({ length: 40 }, () => workflow.signal(signal, input)));
    // The answer waits for the worker, so a slow machine does not pile them all into one workflow task.
    await eventually(() => workflow.query('__temporal_workflow_metadata'));
  }
  const { status, historyLength } = await run.describe();
  expect(status.name).toBe('CONTINUED_AS_NEW');
  return historyLength;
}
