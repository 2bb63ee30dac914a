import type { LimitUsage } from '../budget/usage.js';
import { reservedDph } from '../instance/instance.js';
import { type Option, takenOf } from './cover.js';
import type { Candidate } from './prospects.js';
import { admitted, allowanceOf, coverWithin, mayAdd } from './room.js';
import type { FleetMember, PlanningInput } from './situation.js';
import { sumOf } from './statistics.js';
import { unparkable } from './stopped.js';
import { tuning } from './tuning.js';
import { costOf, countedRate, keeping, lastingRate, netRate } from './worth.js';

export interface Purchase {
  launches: Candidate[];
  /** The running machines that the launches are meant to make needless. */
  outgoing: FleetMember[];
}

export const noPurchase: Purchase = { launches: [], outgoing: [] };

type Worth = (offer: Candidate) => Pick<Option<Candidate>, 'rate' | 'cost'>;

/** The cheapest way to add `rate` by unparking and renting, and by letting `optional` machines go once those run. */
export function purchase(
  input: PlanningInput,
  usage: LimitUsage,
  rate: number,
  worthOf: Worth,
  optional: readonly FleetMember[] = [],
): Candidate[] {
  const { candidates, settings } = input;
  const allowance = allowanceOf(usage, settings);
  const kept = optional.map((machine): Option<Candidate> => keeping(machine, input));
  const parked = optional.length > 0 ? [] : unparkable(input).filter((each) => mayAdd(usage, each, settings));
  const unparked = parked.map((item): Option<Candidate> => {
    return {
      item,
      group: item.instance.uuid,
      ...worthOf(item),
      dph: item.offer.dph - reservedDph(item.instance),
      slots: 0,
    };
  });
  const rented = candidates
    .filter((each) => mayAdd(usage, each, settings))
    .map((item): Option<Candidate> => {
      const { rate, cost } = worthOf(item);
      return { item, group: item.group, copies: item.copies, rate, cost, dph: allowance.dphOf(item.offer), slots: 1 };
    });
  // Half a replacement saves nothing, so it must fit this hour's launches. A plain purchase can go on in the next.
  const slots = optional.length > 0 ? Math.min(allowance.slots, allowance.launches) : allowance.slots;
  const cover = coverWithin([...kept, ...unparked, ...rented], rate + lastingRate(optional), { ...allowance, slots });
  return takenOf<Candidate>([...parked, ...candidates], cover);
}

/** For a fleet that is short. An offer pays for the proofs that are missed while it starts. */
export function fillGap(input: PlanningInput, usage: LimitUsage): Candidate[] {
  const { settings, candidates, goal, fleet, usualUsd } = input;
  const gap = goal.rate - lastingRate(fleet);
  const soon: Worth = (offer) => {
    const missedProofs = (Math.min(offer.rate, gap) * offer.startHours) / offer.arrivalChance;
    const delayDph = (tuning.urgency * usualUsd * missedProofs) / offer.usefulHours;
    return { rate: countedRate(offer), cost: costOf(offer, input) + delayDph };
  };
  let launches = purchase(input, usage, gap, soon);
  if (sumOf(launches, countedRate) < gap) {
    // The limits bind. A start that fails gives its budget back, so what counts now is the rate in the long run.
    const inTheLongRun: Worth = (offer) => ({ rate: netRate(offer), cost: offer.offer.dph });
    const all = sumOf(candidates, (each) => each.copies * netRate(each)) + sumOf(input.stopped, netRate);
    launches = purchase(input, usage, all, inTheLongRun);
  }
  const most = input.lacksScale ? Math.max(0, tuning.firstWave - fleet.length) : undefined;
  return admitted(launches, usage, settings).slice(0, most);
}
