import { addReading, type PastReading, peakOf } from '../../../domain/demand/peak.js';
import { demandedCapacity, plan } from '../../../domain/planner/index.js';
import { withDefaults } from '../../../domain/planner/situation.js';
import type { Plan, Snapshot } from '../../../domain/planner/snapshot.js';
import { type Policy, tickMs } from '../scenario.js';
import { clairvoyant } from './clairvoyant.js';
import { hpa, predecessor, skyServe } from './rivals.js';

/** As in production, where the monitor reads demand several times in a tick and holds the fleet through a short fall. */
function startPlanner(): (snapshot: Snapshot) => Plan {
  let past: PastReading[] = [];
  return (snapshot) => {
    const { demand } = snapshot;
    const settings = withDefaults(snapshot);
    if (demand === undefined || settings.scaling !== 'demand') return plan(snapshot);
    const now = demandedCapacity({ ...snapshot, demand });
    for (let ms = 0; ms < tickMs; ms += settings.demand_interval * 1000)
      past = addReading(past, now, settings.demand_interval, settings);
    return plan({ ...snapshot, demand: { ...demand, recent_peak: peakOf(past) } });
  };
}

export const planner: Policy = { name: 'drover', role: 'planner', start: startPlanner };

const load = { windowTicks: 6, utilisation: 1, queueHours: 2 };

export const policies: readonly Policy[] = [
  planner,
  predecessor(load, 6),
  hpa(load, 4),
  skyServe(load, 4),
  clairvoyant,
];
