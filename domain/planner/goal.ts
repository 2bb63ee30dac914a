import type { Demand } from '../demand.js';
import type { Settings } from '../schemas/settings/index.js';
import { bucketHours, forecastOf } from './forecast.js';
import type { Prospect } from './prospects.js';
import { clamp, medianOf, sumOf } from './statistics.js';
import { tuning } from './tuning.js';

export interface Goal {
  /** Below this, machines are rented. */
  rate: number;
  /** Above this, machines are stopped. The gap keeps them through a dip. */
  keepRate: number;
  /** Demand is unknown, so the fleet stays as it is. */
  isBlind: boolean;
}

const longestLookAheadHours = 6;
/** A capped backlog hides how much work there is, so the fleet grows by this factor and looks again. */
const saturatedStep = 1.25;

export const projectedRate = (fleet: readonly Prospect[]): number =>
  sumOf(fleet, (machine) => machine.rate * machine.arrivalChance);

function followDemand(demand: Demand, fleet: readonly Prospect[], likely: readonly Prospect[]): [number, number] {
  const typical = (amountOf: (prospect: Prospect) => number): number =>
    Math.min(longestLookAheadHours, medianOf(likely.map(amountOf)) ?? 1);
  const leadHours = typical((each) => each.startHours);
  const restartHours = typical((each) => each.startUsd / Math.max(0.01, each.offer.dph * each.arrivalChance));
  const forecast = forecastOf(demand);
  const capacityAt = (hours: number): number => projectedRate(fleet.filter((each) => each.startHours <= hours));

  let backlog = demand.pending;
  for (let hours = 0; hours < leadHours; hours += bucketHours) {
    const step = Math.min(bucketHours, leadHours - hours);
    backlog = Math.max(0, backlog + (forecast.rateAt(hours) - capacityAt(hours)) * step);
  }
  const needed = (arrivalRate: number, tasks: number): number =>
    arrivalRate * tuning.headroom + Math.max(0, tasks - arrivalRate * tuning.easyBacklogHours) / tuning.catchUpHours;
  const waitingRate = (demand.pending + demand.running) / tuning.longestWaitHours;
  const rate = Math.max(
    needed(forecast.rateAt(leadHours), backlog),
    // Without arrivals to go by, the queue's length is all that shows the load.
    demand.arrivals.length === 0 ? waitingRate : 0,
    demand.saturated ? Math.max(1, capacityAt(0) * saturatedStep) : 0,
  );

  let peakRate = forecast.rateBeforeDip(restartHours);
  for (let hours = 0; hours <= leadHours + restartHours / 2; hours += 0.25) {
    peakRate = Math.max(peakRate, forecast.rateAt(hours));
  }
  return [rate, Math.max(rate, needed(peakRate, demand.pending), waitingRate)];
}

/** `likely` are the offers that would be rented next: they say how long a start takes and what it costs. */
export function goalFor(
  demand: Demand | undefined,
  settings: Settings,
  fleet: readonly Prospect[],
  likely: readonly Prospect[],
): Goal {
  const ceiling = settings.target_proofs_hr;
  if (settings.scaling === 'target') return { rate: ceiling, keepRate: ceiling, isBlind: false };
  const bounded = (rate: number): number => clamp(rate, settings.min_proofs_hr, ceiling);
  const [rate, keepRate] = demand === undefined ? [0, 0] : followDemand(demand, fleet, likely);
  if (demand === undefined || demand.stale || demand.source === null) {
    const running = projectedRate(fleet.filter((each) => each.startHours === 0));
    return { rate: bounded(Math.max(rate, running)), keepRate: ceiling, isBlind: true };
  }
  return { rate: bounded(Math.ceil(rate)), keepRate: bounded(Math.ceil(keepRate)), isBlind: false };
}
