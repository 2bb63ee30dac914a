import { freezeOn, isProbing } from '../budget/pauses.js';
import { hostId } from '../market/offer.js';
import { hourMs } from '../time.js';
import { noPurchase, type Purchase, purchase } from './launches.js';
import { type Candidate, usdPerProof } from './prospects.js';
import type { Rentable } from './rentable.js';
import { admitted } from './room.js';
import { type FleetMember, isRunning, type PlanningInput } from './situation.js';
import { sumOf } from './statistics.js';
import { unwanted } from './surplus.js';
import { tuning } from './tuning.js';
import { costOf, countedRate, lastingRate } from './worth.js';

/** The running machines that may be replaced now, worst value first. Each round waits for the last one's benchmarks. */
export function replaceable({ fleet, goal, nowMs, stopsWaitMs, usage }: PlanningInput): FleetMember[] {
  const running = fleet.filter(isRunning);
  const hasSettled = ({ instance }: FleetMember): boolean =>
    nowMs - Date.parse(instance.running_at ?? instance.state_since) >= tuning.leastRunHours * hourMs;
  const isSettling = running.filter(hasSettled).length < 0.9 * fleet.length;
  if (isSettling || !goal.isLasting || stopsWaitMs > 0 || isProbing(usage.pauses)) return [];
  return running
    .filter((machine) => !machine.isSpokenFor && !machine.isEnding)
    .filter(({ instance }) => freezeOn(usage.pauses, instance.market) === null)
    .sort((a, b) => usdPerProof(b) - usdPerProof(a))
    .slice(0, tuning.mostReplaced);
}

/** The offers that may replace a machine: not those of a host that the fleet has just given up. */
export function replacements({ snapshot, candidates, nowMs }: PlanningInput): Rentable[] {
  const givenUp = snapshot.instances.filter(
    ({ state, kill_cause, state_since }) =>
      (state === 'draining' || kill_cause === 'stopped') && nowMs - Date.parse(state_since) < tuning.restHours * hourMs,
  );
  const hosts = new Set(givenUp.map(({ offer }) => hostId(offer)));
  return candidates.filter(({ offer }) => !hosts.has(hostId(offer)));
}

/** For a fleet that is not short. The old machines run on meanwhile, so a failed start costs only money. */
export function findSavings(input: PlanningInput): Purchase {
  const { usage, goal, fleet, settings } = input;
  const optional = replaceable(input);
  if (optional.length === 0) return noPurchase;
  const need = goal.keepRate - lastingRate(fleet);
  const worthOf = (offer: Candidate) => ({ rate: countedRate(offer), cost: costOf(offer, input) });
  const launches = purchase({ ...input, candidates: replacements(input) }, usage, need, worthOf, optional);
  if (launches.length === 0 || admitted(launches, usage, settings).length < launches.length) return noPurchase;
  // The rule that will stop machines says which, and those that go anyway are no saving.
  const goingAnyway = unwanted(input);
  const outgoing = unwanted(input, sumOf(launches, countedRate)).filter((machine) => !goingAnyway.includes(machine));
  const isCheaperBy = (amountOf: (machine: Candidate) => number): boolean =>
    sumOf(launches, amountOf) < sumOf(outgoing, amountOf);
  const isWorthIt = isCheaperBy((machine) => costOf(machine, input)) && isCheaperBy(({ offer }) => offer.dph);
  return isWorthIt ? { launches, outgoing } : noPurchase;
}
