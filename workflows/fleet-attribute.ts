import { proxyLocalActivities, TemporalFailure, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { CommonActivities } from '../activities/common.js';
import { fleetAttribute } from './messages.js';

const key = { name: fleetAttribute, type: 'KEYWORD' } as const;

const { readSearchableFleet } = proxyLocalActivities<CommonActivities>({
  summary: `See whether the namespace has ${fleetAttribute}`,
  startToCloseTimeout: '15s',
  retry: { maximumAttempts: 1 },
});

/**
 * Gives the workflow its fleet's name as a search attribute, which it keeps over continue-as-new. Setting one that the
 * namespace lacks would stall it, so without `fleet` it asks first.
 */
export async function nameFleet(fleet?: string | null): Promise<void> {
  if (workflowInfo().typedSearchAttributes.get(key) !== undefined) return;
  try {
    const value = fleet === undefined ? await readSearchableFleet() : fleet;
    if (value !== null) upsertSearchAttributes([{ key, value }]);
  } catch (error) {
    // The next run tries again.
    if (!(error instanceof TemporalFailure)) throw error;
  }
}
