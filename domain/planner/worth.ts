import type { Option } from './cover.js';
import type { Candidate } from './prospects.js';
import { type FleetMember, isRunning, type PlanningInput } from './situation.js';
import { sumOf } from './statistics.js';
import { tuning } from './tuning.js';

// Every choice ranks machines by these figures, so that what one plan sets out to do is what the next goes on with.

/** The capacity that a machine counts for. A start counts in full for as long as it is likely to arrive. */
export const countedRate = ({ rate, arrivalChance }: Candidate): number =>
  rate * Math.min(1, arrivalChance / tuning.likelyChance);

/** What the fleet counts for, without the machines whose contracts are ending. */
export const lastingRate = (fleet: readonly FleetMember[]): number =>
  sumOf(fleet, (machine) => (machine.isEnding ? 0 : countedRate(machine)));

export const isInDoubt = (machine: FleetMember): boolean =>
  isRunning(machine) && (machine.instance.unproven === true || machine.instance.symptom != null);

/** Of machines that cost about the same, one that is known to work is kept. */
const doubtFactor = 1.02;

/**
 * What having a machine costs, in dollars an hour. Capacity beyond the goal is worth a part of the usual price, because
 * the next death or rise will need it. So a close fit never outweighs much better value.
 */
export function costOf(machine: Candidate | FleetMember, { goal, usualUsd, settings }: PlanningInput): number {
  const margin = settings.scaling === 'demand' ? tuning.leastDemandSaving : tuning.leastSaving;
  const dph =
    'instance' in machine && (isRunning(machine) || machine.instance.running_at !== null)
      ? machine.allInDph * (1 - margin) * (isInDoubt(machine) ? doubtFactor : 1)
      : machine.allInDph / machine.explorationBonus;
  const credit = tuning.spareWorth * usualUsd * Math.min(machine.rate, goal.rate);
  return Math.max(0.05 * dph, dph - credit);
}

/** Keeping a machine, as a cover sees it. It has its place within the limits already. */
export const keeping = (machine: FleetMember, input: PlanningInput): Option<FleetMember> => ({
  item: machine,
  group: machine.instance.uuid,
  rate: countedRate(machine),
  cost: costOf(machine, input),
  dph: 0,
  slots: 0,
});

/** Its rate over its useful life, less the time that its start, and starts that fail, hold the budget for nothing. */
export function netRate(prospect: Candidate): number {
  const { offer, rate, explorationBonus, startUsd, startHours, arrivalChance, usefulHours } = prospect;
  const idleHours = Math.max(startHours, startUsd / Math.max(0.01, offer.dph)) / arrivalChance;
  return (explorationBonus * rate * usefulHours) / (usefulHours + idleHours);
}
