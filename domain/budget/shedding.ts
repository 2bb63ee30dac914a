import { formatDph, formatUsd, plural } from '../format.js';
import { type Instance, isHeld } from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import type { Settings } from '../schemas/settings/index.js';
import { dayCostUsd } from './daily-spend.js';
import { exceeds } from './guard.js';

export interface Shed {
  instance: Instance;
  why: string;
}

interface Load {
  dph: number;
  count: number;
  /** What a day of it costs. Money already spent on machines that are gone is left out: shedding cannot undo it. */
  dayUsd: number;
}

const loadOf = (instance: Instance, settings: Settings, nowMs: number): Load => ({
  dph: instance.offer.dph,
  count: 1,
  dayUsd: dayCostUsd(instance, settings, nowMs),
});

const plus = (a: Load, b: Load, sign = 1): Load => ({
  dph: a.dph + sign * b.dph,
  count: a.count + sign * b.count,
  dayUsd: a.dayUsd + sign * b.dayUsd,
});

function brokenLimit(load: Load, settings: Settings): string | null {
  if (exceeds(load.dph, settings.max_dph)) {
    return `the fleet costs ${formatDph(load.dph)}, over max_dph ${formatUsd(settings.max_dph)}`;
  }
  if (load.count > settings.max_instances) {
    return `the fleet has ${plural(load.count, 'machine')}, over max_instances ${settings.max_instances}`;
  }
  if (settings.max_usd_per_day !== null && exceeds(load.dayUsd, settings.max_usd_per_day)) {
    return `the fleet costs ${formatUsd(load.dayUsd)} a day, over max_usd_per_day ${formatUsd(settings.max_usd_per_day)}`;
  }
  return null;
}

const stayingOf = (instances: readonly Instance[]): Instance[] => instances.filter(({ state }) => !isLeaving(state));

const totalLoad = (instances: readonly Instance[], settings: Settings, nowMs: number): Load =>
  instances.reduce((sum, each) => plus(sum, loadOf(each, settings, nowMs)), { dph: 0, count: 0, dayUsd: 0 });

/** Why machines must be shed. Null when those that stay fit every limit. */
export const describeExcess = (instances: readonly Instance[], settings: Settings, nowMs: number): string | null =>
  brokenLimit(totalLoad(stayingOf(instances), settings, nowMs), settings);

/**
 * The machines that must go for the fleet to fit its limits, worst value first and held ones last. Machines that are
 * already leaving count as shed, so asking again while they drain sheds nothing more.
 */
export function shed(
  instances: readonly Instance[],
  settings: Settings,
  nowMs: number,
  rateOf: (instance: Instance) => number,
): Shed[] {
  const staying = stayingOf(instances);
  let load = totalLoad(staying, settings, nowMs);
  if (brokenLimit(load, settings) === null) return [];

  const worstFirst = staying
    .map((instance) => ({ instance, held: isHeld(instance, nowMs), value: rateOf(instance) / instance.offer.dph }))
    .sort((a, b) => Number(a.held) - Number(b.held) || a.value - b.value);
  const going: Shed[] = [];
  for (const { instance } of worstFirst) {
    const why = brokenLimit(load, settings);
    if (why === null) break;
    going.unshift({ instance, why });
    load = plus(load, loadOf(instance, settings, nowMs), -1);
  }
  // A large machine that went last may have made room for a small one that went before it.
  return going
    .filter(({ instance }) => {
      const withIt = plus(load, loadOf(instance, settings, nowMs));
      if (brokenLimit(withIt, settings) !== null) return true;
      load = withIt;
      return false;
    })
    .reverse();
}
