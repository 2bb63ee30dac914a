import { type ActivityOptions, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { InstanceActivities } from '../activities/instance.js';

/** Retried for as long as it takes. The heartbeat hands the work of a dead worker to another within seconds. */
const persistent = (summary: string, options: ActivityOptions = {}): InstanceActivities =>
  proxyActivities<InstanceActivities>({
    summary,
    startToCloseTimeout: '10m',
    heartbeatTimeout: '10s',
    retry: { initialInterval: '500ms', maximumInterval: '10s' },
    ...options,
  });

export const { rentMachine } = persistent('Rent the machine, or find the one that was rented');
export const { reviewTimeout } = persistent('Is the timeout due, or is there reason to wait?');
export const { killInstance } = persistent('Kill the instance');
export const { readStanding } = persistent('Read the instance after a change');
export const { destroyMachine } = persistent('Destroy the machine and confirm that it is gone', {
  retry: { initialInterval: '500ms', backoffCoefficient: 1.5, maximumInterval: '30s' },
});

/** Local, because a machine waits for the answer. If it fails, the machine reports again. */
export const { applyReport } = proxyLocalActivities<InstanceActivities>({
  summary: "Record the machine's report",
  startToCloseTimeout: '15s',
  retry: { initialInterval: '200ms', maximumAttempts: 2 },
});
