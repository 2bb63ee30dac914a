import { rankOf } from '../instance/lifecycle.js';
import { cheapestCover } from './cover.js';
import { projectedRate } from './goal.js';
import { usdPerProof } from './prospects.js';
import { type FleetMember, isRunning, type PlanningInput } from './situation.js';
import { tuning } from './tuning.js';

/** A start this unlikely to succeed is left to its timeout, which records the failure against its host. */
const doomedChance = 0.3;

/**
 * The cheapest part of the fleet that covers the goal. A start gets the benefit of the doubt until its benchmark.
 * Of machines that cost about the same, one that runs is kept before a start, and one that is known to work first.
 */
function wanted({ fleet, goal }: PlanningInput, isOptimistic: boolean): Set<FleetMember> {
  const options = fleet
    .filter((machine) => !machine.isSpokenFor && machine.arrivalChance >= doomedChance)
    .map((item) => ({
      item,
      group: item.instance.uuid,
      rate: isRunning(item)
        ? item.rate
        : item.rate * (isOptimistic ? Math.exp(Math.min(0.25, item.spread) / 2) : item.arrivalChance),
      cost: isRunning(item)
        ? item.offer.dph * (1 - tuning.leastSaving / (isInDoubt(item) ? 8 : 4))
        : item.allInDph * (rankOf(item.instance.state) >= rankOf('params_done') ? tuning.lateStartShare : 1),
      dph: 0,
      slots: 0,
    }));
  const need = goal.keepRate - projectedRate(fleet.filter((machine) => machine.isSpokenFor));
  return new Set(cheapestCover(options, need, { dph: 0, slots: Infinity }).items);
}

export const isInDoubt = (machine: FleetMember): boolean =>
  isRunning(machine) && (machine.instance.unproven === true || machine.instance.symptom != null);

/**
 * The machines to stop. A running one goes only if those that run already cover the goal without it, and one that is
 * known to work only if others that are known to work do.
 */
export function surplusOf(input: PlanningInput, isDoubted = isInDoubt): FleetMember[] {
  const { fleet, goal, settings } = input;
  let { projected, running } = input;
  let sound = running - projectedRate(fleet.filter(isDoubted));
  if (projected < goal.keepRate) return [];
  const kept = wanted(input, true);
  for (const machine of wanted(input, false)) if (!isRunning(machine)) kept.add(machine);
  const cancelMargin = settings.scaling === 'demand' ? tuning.cancelMargin : 0;
  return fleet
    .filter((machine) => !kept.has(machine) && !machine.isSpokenFor)
    .filter((machine) => machine.arrivalChance >= doomedChance || goal.keepRate === 0)
    .sort((a, b) => usdPerProof(b) - usdPerProof(a))
    .filter((machine) => {
      const share = machine.rate * machine.arrivalChance;
      const isSound = isRunning(machine) && !isDoubted(machine);
      const left = isRunning(machine) ? (isSound ? sound : running) - share : (projected - share) / (1 + cancelMargin);
      if (goal.keepRate > 0 && left < goal.keepRate) return false;
      projected -= share;
      if (isRunning(machine)) running -= share;
      if (isSound) sound -= share;
      return true;
    });
}
