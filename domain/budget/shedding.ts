import { type Instance, isHeld } from '../instance/instance.js';
import { isStopped } from '../instance/lifecycle.js';
import { priceOf } from '../market/offer.js';
import type { Unadopted } from '../planner/snapshot.js';
import type { Settings } from '../schemas/settings/index.js';
import { type Breach, findBreachBy, findBreaches, type LimitKey } from './limits.js';
import { afterKeeping, type LimitUsage, staying, stayingUsage } from './usage.js';

export interface Shed {
  instance: Instance;
  limit: LimitKey;
  why: string;
}

const isOver = (usage: LimitUsage, settings: Settings): boolean => findBreaches(usage, settings, 'shed').length > 0;

/** How far the whole fleet is beyond the limit that a machine goes for. */
function whyOf(whole: LimitUsage, breach: Breach, settings: Settings): string {
  const { text } = findBreaches(whole, settings, 'shed').find(({ limit }) => limit === breach.limit) ?? breach;
  return `the fleet comes to ${text}`;
}

/** Why machines must be shed. Null when those that stay fit every limit. */
export function describeExcess(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  unadopted?: Unadopted,
): string | null {
  const usage = stayingUsage(instances, settings, nowMs, unadopted);
  const [breach] = findBreaches(usage, settings, 'shed');
  return breach ? whyOf(usage, breach, settings) : null;
}

/**
 * The machines that must go for the fleet to fit its limits, stopped ones first, then by worst value, and held ones last. Machines that are
 * already leaving count as shed, so asking again while they drain sheds nothing more.
 */
export function shed(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  rateOf: (instance: Instance) => number,
  unadopted?: Unadopted,
): Shed[] {
  const whole = stayingUsage(instances, settings, nowMs, unadopted);
  if (!isOver(whole, settings)) return [];
  let usage = whole;

  const worstFirst = staying(instances)
    .map((instance) => ({
      instance,
      rank: 2 * Number(isHeld(instance, nowMs)) + Number(!isStopped(instance.state)),
      value: rateOf(instance) / priceOf(instance),
    }))
    .sort((a, b) => a.rank - b.rank || a.value - b.value);
  const going: Instance[] = [];
  for (const { instance } of worstFirst) {
    if (!isOver(usage, settings)) break;
    going.unshift(instance);
    usage = afterKeeping(usage, instance, settings, nowMs, -1);
  }
  // A machine that went last may have made room for one that went before it, or have been the only one over its limit.
  return going
    .flatMap((instance) => {
      const withIt = afterKeeping(usage, instance, settings, nowMs);
      const breach = findBreachBy(usage, withIt, settings);
      if (breach === undefined) usage = withIt;
      return breach === undefined ? [] : { instance, limit: breach.limit, why: whyOf(whole, breach, settings) };
    })
    .reverse();
}
