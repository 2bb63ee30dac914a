import { cheapestCover } from './cover.js';
import { projectedRate } from './goal.js';
import { usdPerProof } from './prospects.js';
import { type FleetMember, isRunning, type PlanningInput } from './situation.js';
import { tuning } from './tuning.js';
import { countedRate, isInDoubt, keeping, lastingRate } from './worth.js';

/** A start this unlikely to succeed is left to its timeout, which records the failure against its host. */
const doomedChance = 0.3;

/** A start is seen through, unless the goal was lowered after it was ordered or lies far below the fleet without it. */
function mayCancel(start: FleetMember, { snapshot, goal }: PlanningInput, capacity: number): boolean {
  if (goal.keepRate === 0) return true;
  const wasLowered = Date.parse(snapshot.config_changed_at ?? '') > Date.parse(start.instance.launched_at);
  const isFarOver = capacity - countedRate(start) >= tuning.cancelFactor * goal.keepRate;
  return start.arrivalChance >= doomedChance && (wasLowered || isFarOver);
}

/** Worst value first: as many as make up `rate`, and enough others to find a close fit among. */
function worstOf(machines: FleetMember[], rate: number): FleetMember[] {
  const worstFirst = machines.sort((a, b) => usdPerProof(b) - usdPerProof(a));
  let [count, left] = [0, rate];
  for (const machine of worstFirst) {
    left -= countedRate(machine);
    if (left >= 0) count++;
  }
  return worstFirst.slice(0, count + tuning.mostReplaced);
}

/**
 * The machines outside the cheapest part of the fleet that covers the goal, worst value first. `coming` is capacity
 * that is about to be ordered.
 */
export function unwanted(input: PlanningInput, coming = 0): FleetMember[] {
  const { fleet, goal } = input;
  const capacity = lastingRate(fleet) + coming;
  const mayGo = fleet.filter((each) => !each.isSpokenFor && (isRunning(each) || mayCancel(each, input, capacity)));
  const ending = mayGo.filter((machine) => machine.isEnding);
  if (capacity < goal.keepRate) return ending;
  const optional = worstOf(
    mayGo.filter((machine) => !machine.isEnding),
    capacity - goal.keepRate,
  );
  const options = optional.map((machine) => keeping(machine, input));
  const need = goal.keepRate - capacity + lastingRate(optional);
  const kept = new Set(cheapestCover(options, need - 1e-9, { dph: 0, slots: Infinity }).items);
  return [...ending, ...optional.filter((machine) => !kept.has(machine))];
}

/**
 * The unwanted machines that can go now. A running one goes only if those that run already cover the goal without it,
 * and one that is known to work only if others that are known to work do.
 */
export function surplusOf(input: PlanningInput, isDoubted = isInDoubt): FleetMember[] {
  const { fleet, goal } = input;
  let { projected, running } = input;
  let sound = running - projectedRate(fleet.filter(isDoubted));
  return unwanted(input).filter((machine) => {
    const share = machine.rate * machine.arrivalChance;
    const isSound = isRunning(machine) && !isDoubted(machine);
    const before = isRunning(machine) ? (isSound ? sound : running) : projected;
    if (goal.keepRate > 0 && before - share < goal.keepRate) return false;
    projected -= share;
    if (isRunning(machine)) running -= share;
    if (isSound) sound -= share;
    return true;
  });
}
