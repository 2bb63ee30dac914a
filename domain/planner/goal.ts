import { type Demand, noDemand } from '../demand/demand.js';
import { comingChanges } from '../schedule/times.js';
import type { Settings } from '../schemas/settings/index.js';
import { type NeedAhead, needAhead, periodsOf } from './ahead.js';
import { bucketHours, type Forecast, forecastOf } from './forecast.js';
import type { Candidate } from './prospects.js';
import { reserveFor } from './reserve.js';
import type { Snapshot } from './snapshot.js';
import type { StartSpan } from './start-times.js';
import { clamp, medianOf, sumOf } from './statistics.js';
import { tuning } from './tuning.js';

export interface Need {
  /** What a purchase aims for. */
  rate: number;
  /** Below this, machines are rented. A smaller gap costs more to close than to leave. */
  leastRate: number;
  /** Above this, machines are stopped. The gap keeps them through a dip. */
  keepRate: number;
  /** The load will stay near its level for long enough to repay a replacement. */
  isLasting: boolean;
  /** Demand is unknown, so the fleet stays as it is. */
  isBlind: boolean;
}

export interface Goal extends Need {
  /** What the operator or the queue calls for now. The three rates also look ahead to what is scheduled. */
  needed: Pick<Need, 'rate' | 'keepRate'>;
  ahead: NeedAhead;
  /** What the three rates hold against lost bids. */
  reserve: number;
  /** How long a lost machine's successor takes to arrive. */
  refillHours: number;
  /** Until more than this capacity is likely to be needed. */
  hoursUntilOver(capacity: number): number;
}

type SharedDemand = Demand & { outside_proofs_hr: number };

const longestLookAheadHours = 6;
/** A capped backlog hides how much work there is, so the fleet grows by this factor and looks again. */
const saturatedStep = 1.25;

/** To a whole number or, where one task an hour matters, to hundredths. */
function roundedUp(rate: number): number {
  const steps = Math.abs(rate) < 100 ? 100 : 1;
  return Math.ceil(rate * steps - 1e-6) / steps;
}

export const projectedRate = (fleet: readonly Candidate[]): number =>
  sumOf(fleet, (machine) => machine.rate * machine.arrivalChance);

const runningRate = (fleet: readonly Candidate[]): number =>
  projectedRate(fleet.filter((each) => each.startHours === 0));

/** The queue's length once a machine rented now would be running. */
function backlogAfter(
  leadHours: number,
  demand: SharedDemand,
  forecast: Forecast,
  fleet: readonly Candidate[],
): number {
  let backlog = demand.pending;
  for (let hours = 0; hours < leadHours; hours += bucketHours) {
    const capacity = demand.outside_proofs_hr + projectedRate(fleet.filter((each) => each.startHours <= hours));
    backlog = Math.max(0, backlog + (forecast.rateAt(hours) - capacity) * Math.min(bucketHours, leadHours - hours));
  }
  return backlog;
}

function ratesBetween(forecast: Forecast, fromHours: number, toHours: number): number[] {
  const steps = Math.ceil((toHours - fromHours) * 4) + 1;
  return Array.from({ length: steps }, (_, step) => forecast.rateAt(Math.min(toHours, fromHours + step / 4)));
}

const allowedQueue = (arrivalRate: number, waitHours: number): number =>
  Math.max(0, arrivalRate * waitHours - tuning.queueSigmas * Math.sqrt(arrivalRate));

/** The capacity that the queue needs, from the fleet and from outside workers together. */
function followDemand(
  demand: SharedDemand,
  forecast: Forecast,
  fleet: readonly Candidate[],
  likely: readonly Candidate[],
): Need {
  const typical = (amountOf: (prospect: Candidate) => number): number =>
    Math.min(longestLookAheadHours, medianOf(likely.map(amountOf)) ?? 1);
  const leadHours = typical((each) => each.startHours);
  const restartHours = typical((each) => each.startUsd / Math.max(0.01, each.offer.dph * each.arrivalChance));
  const backlog = backlogAfter(leadHours, demand, forecast, fleet);

  const coming = ratesBetween(forecast, leadHours, leadHours + tuning.buyAheadHours);
  const comingRate = sumOf(coming, (rate) => rate) / coming.length;
  const needed = (arrivalRate: number, queue: number, waitHours: number): number =>
    arrivalRate + Math.max(0, queue - allowedQueue(arrivalRate, waitHours)) / tuning.catchUpHours;
  const tasks = demand.pending + demand.running;
  const floor = Math.max(
    // Without arrivals to go by, the queue's length is all that shows the load.
    demand.arrivals.length === 0 ? tasks / tuning.blindWaitHours : 0,
    demand.saturated ? Math.max(1, saturatedStep * (runningRate(fleet) + demand.outside_proofs_hr)) : 0,
  );
  const rate = Math.max(floor, needed(comingRate, backlog, tuning.easyWaitHours));
  const leadRate = forecast.rateAt(leadHours);
  const leastRate = leadRate + (backlog - allowedQueue(leadRate, tuning.longestWaitHours)) / tuning.catchUpHours;

  const ahead = ratesBetween(forecast, 0, leadHours + restartHours);
  const peakRate = Math.max(forecast.rateBeforeDip(restartHours), ...ahead);
  const keepRate = Math.max(
    rate,
    tasks / tuning.longestWaitHours,
    needed(peakRate + tuning.keepSigmas * Math.sqrt(peakRate), demand.pending, tuning.keepWaitHours),
  );
  const lastingRate = Math.min(...ratesBetween(forecast, leadHours, leadHours + tuning.lastingHours));
  return {
    rate,
    leastRate: clamp(leastRate, floor, rate),
    keepRate,
    isLasting: lastingRate >= tuning.lastingShare * keepRate,
    isBlind: false,
  };
}

function needAtTarget(target: number, fleet: readonly Candidate[]): Need {
  const machineRate = medianOf(fleet.map(({ rate }) => rate)) ?? 0;
  const smallGap = Math.min(tuning.smallGap * target, machineRate / 3);
  return { rate: target, leastRate: target - smallGap, keepRate: target, isLasting: true, isBlind: false };
}

const outsideRate = (demand: Demand | undefined, settings: Settings): number =>
  settings.outside_proofs_hr ?? demand?.outside_proofs_hr ?? 0;

function needByDemand(
  demand: Demand | undefined,
  forecast: Forecast,
  settings: Settings,
  fleet: readonly Candidate[],
  likely: readonly Candidate[],
): Need {
  const { target_proofs_hr: ceiling, min_proofs_hr: floor } = settings;
  const outside = outsideRate(demand, settings);
  const goal = followDemand({ ...(demand ?? noDemand), outside_proofs_hr: outside }, forecast, fleet, likely);
  const bounded = (rate: number): number => clamp(roundedUp(rate - outside), floor, ceiling);
  const [rate, leastRate, keepRate] = [bounded(goal.rate), bounded(goal.leastRate), bounded(goal.keepRate)];
  if (demand === undefined || demand.stale || demand.source === null) {
    const held = clamp(runningRate(fleet), rate, ceiling);
    return { rate: held, leastRate, keepRate: ceiling, isLasting: false, isBlind: true };
  }
  // A fall must last before anything goes. Nothing is rented for what demand was.
  const peak = demand.recent_peak ?? { goal_proofs_hr: 0, keep_proofs_hr: 0 };
  return {
    rate: clamp(Math.min(peak.goal_proofs_hr, -roundedUp(-runningRate(fleet))), rate, ceiling),
    leastRate,
    keepRate: clamp(peak.keep_proofs_hr, keepRate, ceiling),
    isLasting: goal.isLasting || keepRate === floor || leastRate === ceiling,
    isBlind: false,
  };
}

function hoursUntilDemanded(
  capacity: number,
  demand: Demand | undefined,
  forecast: Forecast,
  settings: Settings,
): number {
  if (!forecast.hasPattern) return tuning.dipHours;
  const over = ratesBetween(forecast, 0, 23).findIndex((rate) => rate > capacity + outsideRate(demand, settings));
  return over === -1 || capacity >= settings.target_proofs_hr ? Number.POSITIVE_INFINITY : over / 4;
}

/** `likely` are the offers that would be rented next: they say how long a start takes and what it costs. */
export function goalFor(
  { demand, now, scheduled_changes }: Snapshot,
  settings: Settings,
  fleet: readonly Candidate[],
  likely: readonly Candidate[],
  start: StartSpan,
): Goal {
  let forecasted: Forecast | undefined;
  const forecastUnder = ({ scaling }: Settings): Forecast | null => {
    if (scaling === 'target') return null;
    forecasted ??= forecastOf(demand ?? noDemand);
    return forecasted;
  };
  const nowMs = Date.parse(now);
  const periods = periodsOf(scheduled_changes ?? comingChanges(settings, nowMs), settings, nowMs, (then) => {
    const forecast = forecastUnder(then);
    return forecast === null
      ? needAtTarget(then.target_proofs_hr, fleet)
      : needByDemand(demand, forecast, then, fleet, likely);
  });
  const ahead = needAhead(periods, start, settings);
  const [{ need }, forecast] = [ahead, forecastUnder(settings)];
  const refillHours = Math.min(
    longestLookAheadHours,
    medianOf(likely.map((each) => each.startHours / Math.sqrt(each.arrivalChance))) ?? 1,
  );
  // Under demand the queue absorbs a lost bid.
  const reserve = forecast === null ? reserveFor(fleet, need.rate, refillHours) : 0;
  return {
    ...need,
    rate: need.rate + reserve,
    leastRate: need.leastRate + reserve,
    keepRate: need.keepRate + reserve,
    needed: periods[0],
    ahead,
    reserve,
    refillHours,
    hoursUntilOver(capacity) {
      const scheduled = ahead.hoursUntilOver(capacity);
      if (forecast === null) return scheduled ?? tuning.loweredHours;
      return Math.min(scheduled ?? Infinity, hoursUntilDemanded(capacity, demand, forecast, settings));
    },
  };
}
