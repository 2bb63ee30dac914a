import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { QueuedSignal } from '../domain/agent/steps.js';
import type { InstanceNews, InstanceStatus, Report, Ruling } from '../domain/instance/report.js';

export * from './agent-messages.js';
export { screenSignal, whyUnreadable } from './signal-input.js';

export const instanceType = 'instance';
export const monitorType = 'monitor';
export const rolloutType = 'rollout';

/** Time for a replay on a busy core. It is also how long a task waits when its worker dies, so it is no longer. */
export const workflowTaskTimeout = '30s';

export interface InstanceInput {
  uuid: string;
  /** The namespace knows drover's search attributes. Setting one that it does not know would stall the workflow. */
  searchable: boolean;
  /** The value of its fleet's search attribute, or null where the namespace lacks that one. */
  fleet?: string | null;
  /** It has only just been launched, so there is nothing to read before the create. */
  isLaunch?: boolean;
  /** A kill that the run before this one had not yet recorded. */
  killReason?: string;
  killedBy?: string;
  /** Other signals that it had not yet applied. */
  signals?: QueuedSignal[];
  /** What the run before this one knew. It answers the `status` query until this one has read the row. */
  lastStatus?: InstanceStatus | null;
}

export interface RolloutInput {
  id: string;
}

/** A machine's report. The reply carries the verdict. */
export const reportUpdate = defineUpdate<Ruling, [Report]>('report');
/** `"reason"`: destroys the machine at once. */
export const killSignal = defineSignal<[unknown]>('kill');
/** `"reason"`, or no input: lets the machine finish its tasks, and then destroys it. */
export const drainSignal = defineSignal<[unknown?]>('drain');
/** `"4h"`: keeps the machine for debugging. */
export const holdSignal = defineSignal<[unknown]>('hold');
export const releaseSignal = defineSignal('release');
/** To an instance: its row has changed, and why. To the monitor: the settings have. */
export const wakeSignal = defineSignal<[InstanceNews?]>('wake');
export const instanceStatusQuery = defineQuery<InstanceStatus | null>('status');

export const searchAttributeNames = { state: 'DroverState', label: 'DroverLabel', gpu: 'DroverGpu' } as const;
/** Every workflow carries this one. */
export const fleetAttribute = 'DroverFleet';
