import { refusePark, refuseStop } from '../budget/guard.js';
import { diskDphOf, type Instance, isBid } from '../instance/instance.js';
import { openInterruption } from '../instance/interruptions.js';
import { isStock } from '../market/offer.js';
import { hourMs } from '../time.js';
import { usdPerProof } from './prospects.js';
import { type FleetMember, isRunning, type PlanningInput } from './situation.js';
import { medianOf, sumOf } from './statistics.js';
import { tuning } from './tuning.js';
import { lastingRate } from './worth.js';

// A stopped machine is kept for as long as its disk costs less than its return is expected to save.

const hoursSince = (at: string, { nowMs }: PlanningInput): number => (nowMs - Date.parse(at)) / hourMs;

export const hoursStopped = (instance: Instance, input: PlanningInput): number =>
  hoursSince(openInterruption(instance)?.at ?? instance.state_since, input);

/** The chance that a parked machine's GPUs are still free when it is wanted. */
function unparkChance({ snapshot: { instances } }: PlanningInput): number {
  const started = sumOf(
    instances,
    ({ interruptions = [] }) =>
      interruptions.filter((each) => each.cause === 'parked' && each.resumed_at !== null).length,
  );
  const refused = instances.filter((each) => !isBid(each) && each.unpark_refused_at != null).length;
  return (started + 3 * tuning.unparkChance) / (started + refused + 3);
}

/** What having it back would save over renting its capacity anew. Without offers to go by, that is its own start. */
function returnUsd(machine: FleetMember, { candidates, usualUsd, goal }: PlanningInput): number {
  const anewUsd = medianOf(candidates.slice(0, 5).map(usdPerProof));
  const soonerUsd = tuning.urgency * usualUsd * machine.rate * goal.refillHours;
  if (anewUsd === undefined) return machine.offer.dph * goal.refillHours + soonerUsd;
  return (anewUsd * machine.rate - machine.allInDph) * Math.min(machine.usefulHours, tuning.returnHours) + soonerUsd;
}

/** How many hours of its disk that is worth. */
function hoursWorthWaiting(machine: FleetMember, input: PlanningInput): number {
  const chance = isBid(machine.instance) ? tuning.resumeChance : unparkChance(input);
  return (chance * returnUsd(machine, input)) / Math.max(1e-4, diskDphOf(machine.instance));
}

/** The surplus machines that are better parked than destroyed, best value first. */
export function worthParking(surplus: readonly FleetMember[], input: PlanningInput): FleetMember[] {
  const { settings, goal, snapshot } = input;
  let { usage } = input;
  let capacity =
    lastingRate(input.fleet) -
    lastingRate(surplus) +
    sumOf(input.stopped, ({ instance, rate }) => (isBid(instance) ? 0 : rate));
  return surplus.toReversed().filter((machine) => {
    const { instance } = machine;
    const canPark =
      !isBid(instance) && (snapshot.parking_markets?.includes(instance.market) ?? !isStock(instance.offer));
    if (!canPark || !isRunning(machine) || machine.isEnding || instance.symptom != null) return false;
    const waitHours = goal.hoursUntilOver(capacity);
    if (waitHours >= Math.min(settings.park_timeout / 3600, hoursWorthWaiting(machine, input))) return false;
    if (refusePark(usage, settings) !== null) return false;
    usage = { ...usage, parked: usage.parked + 1 };
    capacity += machine.rate;
    return true;
  });
}

/** The parked machines that may be asked to start. One whose GPUs were taken a moment ago still has none. */
export const unparkable = (input: PlanningInput): FleetMember[] =>
  input.stopped.filter(
    ({ instance: { state, market, unpark_refused_at }, isEnding }) =>
      state === 'parked' &&
      input.markets.includes(market) &&
      !isEnding &&
      (unpark_refused_at == null || hoursSince(unpark_refused_at, input) >= tuning.retryHours),
  );

export const mayGiveUp = ({ instance }: FleetMember, { usage, settings }: PlanningInput): boolean =>
  refuseStop(usage, false, settings, instance.market) === null;

/** The stopped machines that are no longer worth their disks. */
export function notWorthKeeping(input: PlanningInput): FleetMember[] {
  const isAwaited = input.goal.ahead.awaited !== undefined && lastingRate(input.fleet) < input.goal.keepRate;
  return input.stopped.filter((machine) => {
    const { instance } = machine;
    const hours = hoursStopped(instance, input);
    if (!mayGiveUp(machine, input)) return false;
    if (machine.isEnding) return true;
    if (instance.state === 'parked' && isAwaited) return false;
    if (isBid(instance))
      return (
        input.goal.keepRate === 0 || hours >= Math.min(tuning.longestOutbidHours, hoursWorthWaiting(machine, input))
      );
    return hours >= Math.max(tuning.leastParkHours, hoursWorthWaiting(machine, input));
  });
}
