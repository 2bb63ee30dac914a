import { defineQuery, defineSignal } from '@temporalio/workflow';

import type { Subject } from '../domain/agent/notification.js';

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

// People type the inputs of these four, so an activity checks them. A bad one changes nothing and raises an alert.

/** `{"target_proofs_hr":300}` */
export const setConfigSignal = defineSignal<[unknown]>('setConfig');
/** `"text"` */
export const saySignal = defineSignal<[unknown]>('say');
/** `7` or `{"id":7}` */
export const approveSignal = defineSignal<[unknown]>('approve');
/** `7` or `{"id":7,"reason":"too dear"}` */
export const rejectSignal = defineSignal<[unknown]>('reject');

export interface AgentWorkflowStatus {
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
