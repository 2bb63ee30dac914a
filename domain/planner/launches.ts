import { refuseLaunch } from '../budget/guard.js';
import { freezeOn, isProbing } from '../budget/pauses.js';
import type { LimitUsage } from '../budget/usage.js';
import { hourMs } from '../time.js';
import { cheapestCover, type Option, takenOf } from './cover.js';
import { projectedRate } from './goal.js';
import { type Candidate, usdPerProof } from './prospects.js';
import { admitted, allowanceOf } from './room.js';
import { type FleetMember, isRunning, type PlanningInput } from './situation.js';
import { sumOf } from './statistics.js';
import { tuning } from './tuning.js';

export interface Purchase {
  launches: Candidate[];
  /** The running machines that the launches are meant to make needless. */
  outgoing: FleetMember[];
}

export const noPurchase: Purchase = { launches: [], outgoing: [] };

type Worth = (offer: Candidate) => Pick<Option<Candidate>, 'rate' | 'cost'>;

/** The price by which a machine is ranked: lower for one that may turn out better than expected. */
export const optimisticDph = (prospect: Candidate): number => prospect.allInDph / prospect.explorationBonus;

/** Its rate over its useful life, less the time that its start, and starts that fail, hold the budget for nothing. */
export function netRate({
  offer,
  rate,
  explorationBonus,
  startUsd,
  startHours,
  arrivalChance,
  usefulHours,
}: Candidate): number {
  const idleHours = Math.max(startHours, startUsd / Math.max(0.01, offer.dph)) / arrivalChance;
  return (explorationBonus * rate * usefulHours) / (usefulHours + idleHours);
}

/** The running machines that may be replaced now, worst value first. Each round waits for the last one's benchmarks. */
export function replaceable({ fleet, goal, nowMs, stopsWaitMs, usage }: PlanningInput): FleetMember[] {
  const running = fleet.filter(isRunning);
  const isSettling = fleet.length - running.length > fleet.length / 10;
  if (isSettling || !goal.isLasting || stopsWaitMs > 0 || isProbing(usage.pauses)) return [];
  const hoursRun = ({ instance }: FleetMember): number =>
    (nowMs - Date.parse(instance.running_at ?? instance.state_since)) / hourMs;
  return running
    .filter((machine) => !machine.isSpokenFor && hoursRun(machine) >= tuning.leastRunHours)
    .filter(({ instance }) => freezeOn(usage.pauses, instance.market) === null)
    .sort((a, b) => usdPerProof(b) - usdPerProof(a))
    .slice(0, tuning.mostReplaced);
}

/** The cheapest way to add `rate` by renting offers, and by letting `optional` machines go once those run. */
function purchase(
  { candidates, settings }: PlanningInput,
  usage: LimitUsage,
  rate: number,
  optional: readonly FleetMember[],
  worthOf: Worth,
): Purchase {
  const allowance = allowanceOf(usage, settings);
  const kept = optional.map((item): Option<Candidate> => {
    const cost = item.offer.dph * (1 - tuning.leastSaving);
    return { item, group: item.instance.uuid, rate: item.rate, cost, dph: 0, slots: 0 };
  });
  const rented = candidates
    .filter(({ offer }) => refuseLaunch(usage, offer, settings, 'agent') === null)
    .map((item): Option<Candidate> => {
      const { rate, cost } = worthOf(item);
      return { item, group: item.group, copies: item.copies, rate, cost, dph: allowance.dphOf(item.offer), slots: 1 };
    });
  // Half a replacement saves nothing, so it must fit this hour's launches. A plain purchase can go on in the next.
  const slots = optional.length > 0 ? Math.min(allowance.slots, allowance.launches) : allowance.slots;
  const cover = cheapestCover([...kept, ...rented], rate + projectedRate(optional), { dph: allowance.dph, slots });
  const chosen = new Set(cover.items);
  return {
    launches: takenOf(candidates, cover),
    outgoing: optional.filter((machine) => !chosen.has(machine)),
  };
}

/** For a fleet that is short. An offer counts by its chance of arriving, and pays for the proofs missed meanwhile. */
export function fillGap(input: PlanningInput, usage: LimitUsage): Purchase {
  const { settings, candidates, goal, projected } = input;
  const [best] = candidates;
  if (best === undefined) return noPurchase;
  const gap = goal.rate - projected;
  const soon: Worth = (offer) => {
    const missedProofs = (Math.min(offer.rate, gap) * offer.startHours) / offer.arrivalChance;
    const delayDph = (tuning.urgency * usdPerProof(best) * missedProofs) / offer.usefulHours;
    return { rate: offer.rate * offer.arrivalChance, cost: optimisticDph(offer) + delayDph };
  };
  const optional = replaceable(input);
  const covers = ({ launches, outgoing }: Purchase): boolean =>
    projectedRate(launches) - projectedRate(outgoing) >= gap;

  let found = purchase(input, usage, gap, optional, soon);
  const isCramped = !covers(found) || found.launches.length >= allowanceOf(usage, settings).launches;
  if (isCramped && optional.length > 0) found = purchase(input, usage, gap, [], soon);
  if (!covers(found)) {
    // The limits bind. A start that fails gives its budget back, so what counts now is the rate in the long run.
    const inTheLongRun: Worth = (offer) => ({ rate: netRate(offer), cost: offer.offer.dph });
    found = purchase(
      input,
      usage,
      sumOf(candidates, (each) => each.copies * netRate(each)),
      [],
      inTheLongRun,
    );
  }
  return { launches: admitted(found.launches, usage, settings), outgoing: found.outgoing };
}

/** The saving must hold at the expected rates, not just the hoped-for ones. */
function isWorthIt({ launches, outgoing }: Purchase, { settings, usage }: PlanningInput): boolean {
  const [newDph, oldDph] = [sumOf(launches, (each) => each.allInDph), sumOf(outgoing, (each) => each.allInDph)];
  if (newDph >= oldDph * (1 - tuning.leastSaving / 2) || admitted(launches, usage, settings).length < launches.length)
    return false;
  if (settings.scaling === 'target') return true;
  // Demand moves, so a closer fit to it is gone before it has paid. Only cheaper proofs last.
  return (
    newDph / sumOf(launches, (each) => each.rate) <= ((1 - tuning.demandSaving) * oldDph) / projectedRate(outgoing)
  );
}

/** For a fleet that covers its goal. The old machines run on meanwhile, so a failed start costs only money. */
export function findSavings(input: PlanningInput): Purchase {
  const { usage, goal, projected } = input;
  const optional = replaceable(input);
  if (optional.length === 0 || projected < goal.keepRate) return noPurchase;
  for (const costOf of [optimisticDph, (offer: Candidate): number => offer.allInDph]) {
    const worthOf: Worth = (offer) => ({ rate: offer.rate, cost: costOf(offer) });
    const found = purchase(input, usage, goal.keepRate - projected, optional, worthOf);
    if (found.launches.length === 0) break;
    if (isWorthIt(found, input)) return found;
  }
  return noPurchase;
}
