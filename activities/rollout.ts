import type { RolloutProgress } from '../domain/rollout/rollout.js';
import { actingAs } from '../operations/audit/record.js';
import type { Context } from '../operations/context.js';
import { cancelRolloutById } from '../operations/rollout/requests.js';
import { drainReplaced, proveReplacement, readRollout, rentReplacement } from '../operations/rollout/steps.js';
import { asActivity } from './wrap.js';

/** Each takes the rollout's id. */
export interface RolloutActivities {
  readRollout(id: string): Promise<RolloutProgress>;
  rentReplacement(id: string, old: string): Promise<RolloutProgress>;
  proveReplacement(id: string): Promise<RolloutProgress>;
  drainReplaced(id: string): Promise<RolloutProgress>;
  cancelRollout(id: string): Promise<RolloutProgress>;
}

export function createRolloutActivities(shared: Context): RolloutActivities {
  const ctx = actingAs(shared, { by: 'rollout', via: 'drover' });
  return {
    readRollout: (id) => asActivity(ctx, () => readRollout(ctx, id)),
    rentReplacement: (id, old) => asActivity(ctx, () => rentReplacement(ctx, id, old)),
    proveReplacement: (id) => asActivity(ctx, () => proveReplacement(ctx, id)),
    drainReplaced: (id) => asActivity(ctx, () => drainReplaced(ctx, id)),
    cancelRollout: (id) => asActivity(ctx, () => cancelRolloutById(ctx, id)),
  };
}
