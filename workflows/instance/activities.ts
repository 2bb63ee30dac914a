import { type ActivityOptions, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { InstanceActivities } from '../../activities/instance.js';
import { summarize } from '../history.js';

/** Retried for as long as it takes. The heartbeat hands the work of a dead worker to another within seconds. */
export const step = (summary: string, options: ActivityOptions = {}): InstanceActivities =>
  proxyActivities<InstanceActivities>({
    summary: summarize(summary),
    startToCloseTimeout: '10m',
    heartbeatTimeout: '10s',
    retry: { initialInterval: '500ms', maximumInterval: '10s' },
    ...options,
  });

/** Local, because a machine waits for the answer. If it fails, the machine reports again. */
export const quickStep = (summary: string): InstanceActivities =>
  proxyLocalActivities<InstanceActivities>({
    summary: summarize(summary),
    startToCloseTimeout: '15s',
    retry: { initialInterval: '200ms', maximumAttempts: 2 },
  });
