import { currentDph, type Instance, isHeld } from '../instance/instance.js';
import type { Unadopted } from '../planner/snapshot.js';
import type { Settings } from '../schemas/settings/index.js';
import { findBreaches, type LimitKey } from './limits.js';
import { afterKeeping, type LimitUsage, staying, stayingUsage } from './usage.js';

export interface Shed {
  instance: Instance;
  limit: LimitKey;
  why: string;
}

function describeBreach(usage: LimitUsage, settings: Settings): Omit<Shed, 'instance'> | null {
  const [breach] = findBreaches(usage, settings, 'shed');
  return breach ? { limit: breach.limit, why: `the fleet comes to ${breach.text}` } : null;
}

/** Why machines must be shed. Null when those that stay fit every limit. */
export const describeExcess = (
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  unadopted?: Unadopted,
): string | null => describeBreach(stayingUsage(instances, settings, nowMs, unadopted), settings)?.why ?? null;

/**
 * The machines that must go for the fleet to fit its limits, worst value first and held ones last. Machines that are
 * already leaving count as shed, so asking again while they drain sheds nothing more.
 */
export function shed(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  rateOf: (instance: Instance) => number,
  unadopted?: Unadopted,
): Shed[] {
  let usage = stayingUsage(instances, settings, nowMs, unadopted);
  if (describeBreach(usage, settings) === null) return [];

  const worstFirst = staying(instances)
    .map((instance) => ({ instance, held: isHeld(instance, nowMs), value: rateOf(instance) / currentDph(instance) }))
    .sort((a, b) => Number(a.held) - Number(b.held) || a.value - b.value);
  const going: Shed[] = [];
  for (const { instance } of worstFirst) {
    const breach = describeBreach(usage, settings);
    if (breach === null) break;
    going.unshift({ instance, ...breach });
    usage = afterKeeping(usage, instance, settings, nowMs, -1);
  }
  // A large machine that went last may have made room for a small one that went before it.
  return going
    .filter(({ instance }) => {
      const withIt = afterKeeping(usage, instance, settings, nowMs);
      if (describeBreach(withIt, settings) !== null) return true;
      usage = withIt;
      return false;
    })
    .reverse();
}
