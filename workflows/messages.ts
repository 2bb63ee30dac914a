import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { InstanceNews, InstanceStatus, Report, Verdict } from '../domain/instance/report.js';

export * from './agent-messages.js';

export const instanceType = 'instance';
export const monitorType = 'monitor';

export interface InstanceInput {
  uuid: string;
  /** The namespace knows drover's search attributes. Setting one that it does not know would stall the workflow. */
  searchable: boolean;
}

export interface Ruling {
  verdict: Verdict;
  standing: InstanceStatus;
}

/** A machine's report. The reply carries the verdict. */
export const reportUpdate = defineUpdate<Ruling, [Report]>('report');
/** `"reason"`: destroys the machine at once. */
export const killSignal = defineSignal<[unknown]>('kill');
/** To an instance: its row has changed. To the monitor: the settings have. */
export const wakeSignal = defineSignal<[InstanceNews?]>('wake');
export const instanceStatusQuery = defineQuery<InstanceStatus | null>('status');

export const searchAttributeNames = { state: 'DroverState', label: 'DroverLabel', gpu: 'DroverGpu' } as const;
