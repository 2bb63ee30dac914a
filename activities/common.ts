import type { QueuedSignal, SignalOutcome } from '../domain/agent/steps.js';
import type { Context } from '../operations/context.js';
import { receiveSignal } from '../operations/signals.js';
import { asActivity } from './wrap.js';

/** What any workflow may call. */
export interface CommonActivities {
  /** Reports a signal to a workflow that takes none, and fails with that. */
  refuseSignal(workflowId: string, signal: QueuedSignal): Promise<SignalOutcome>;
  /** The fleet's name, or null where the namespace lacks the search attribute for it. */
  readSearchableFleet(): Promise<string | null>;
}

export function createCommonActivities(ctx: Context): CommonActivities {
  return {
    refuseSignal: (name, signal) => asActivity(ctx, () => receiveSignal(ctx, { name, handlers: {} }, signal)),
    readSearchableFleet: () => asActivity(ctx, () => ctx.instanceWorkflows.searchableFleet()),
  };
}
