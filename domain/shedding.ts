import { downloadUsdOf } from './daily-spend.js';
import { formatDph, formatUsd, plural } from './format.js';
import { exceeds } from './guard.js';
import { type Instance, isHeld } from './instance.js';
import { isLeaving } from './lifecycle.js';
import type { Settings } from './schemas/settings/index.js';
import { dayMs } from './time.js';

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

function loadOf(instance: Instance, settings: Settings, nowMs: number): Load {
  const isNew = nowMs - Date.parse(instance.launched_at) < dayMs;
  const { dph } = instance.offer;
  const dayUsd = dph * (24 + settings.drain_timeout / 3600) + (isNew ? downloadUsdOf(instance, settings) : 0);
  return { dph, count: 1, dayUsd };
}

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
  const staying = instances.filter((instance) => !isLeaving(instance.state));
  let load = staying.reduce((sum, each) => plus(sum, loadOf(each, settings, nowMs)), { dph: 0, count: 0, dayUsd: 0 });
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
