import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';

import type { Subject } from '../domain/agent/notification.js';
import type { FleetFigures } from '../domain/agent/steps.js';
import type { SettingChange } from '../domain/audit/entry.js';

/** The workflow type. It starts with no arguments. */
export const fleetAgentType = 'fleetAgent';

export interface InboxItem {
  id: number;
  text: string;
  /** What it is about. */
  kind?: Subject['kind'];
}

/** Stored notifications. One may come twice, or after a run has consumed its row. */
export const notifySignal = defineSignal<[InboxItem[]]>('notify');
/** Wake and look, for this reason, although there is no notification. */
export const nudgeSignal = defineSignal<[string]>('nudge');
/** Run at once, whatever the debounce and the back-off. */
export const runNowSignal = defineSignal('runNow');

// People type the inputs of these, so an activity checks them. A bad one changes nothing and raises an alert.

/** `{"target_proofs_hr":300}` */
export const setConfigSignal = defineSignal<[unknown]>('setConfig');
/** `"text"` */
export const saySignal = defineSignal<[unknown]>('say');
/** `7` or `{"id":7}` */
export const approveSignal = defineSignal<[unknown]>('approve');
/** `7` or `{"id":7,"reason":"too dear"}` */
export const rejectSignal = defineSignal<[unknown]>('reject');

/** No input, `"reason"`, `"2h"` or `{"for":"2h","reason":"text"}` */
export const pauseSignal = defineSignal<[unknown?]>('pause');
export const resumeSignal = defineSignal('resume');

/** Takes `setConfig`'s input. It answers with the changes, or fails with the refusal. */
export const applyConfigUpdate = defineUpdate<{ changes: SettingChange[] }, [unknown]>('applyConfig');
/** Takes `say`'s input, and answers with the agent's reply. */
export const askUpdate = defineUpdate<string, [unknown]>('ask');

/** The figures are as of the last run, and null before the first. */
export interface AgentWorkflowStatus extends Record<keyof FleetFigures, number | null> {
  /** What it is doing or waiting for, in words. */
  doing: string;
  /** The newest of the pending notifications that it knows of. */
  inbox: InboxItem[];
  /** Signals that have not been applied yet. */
  queued_signals: number;
  last_run: { run: number; summary: string } | null;
  next_run_at: string | null;
}

export const agentStatusQuery = defineQuery<AgentWorkflowStatus>('status');
