import { refuseLaunch } from '../budget/guard.js';
import { limitUsage } from '../budget/usage.js';
import { type Instance, occupiedHosts } from '../instance/instance.js';
import { hostId, type Offer } from '../market/offer.js';
import { appraiser } from '../planner/index.js';
import type { Snapshot } from '../planner/snapshot.js';
import type { Settings } from '../schemas/settings/index.js';

type FullSnapshot = Snapshot & { config: Settings };

/** Capacity that a replacement lacks must be bought with one more start, so it is priced above the best offer's. */
const shortfallMarkup = 2;
const leastShare = 0.5;

/** The offers that could take over from `old`, the cheapest way to keep its capacity first. */
function candidatesFor(old: Instance, snapshot: FullSnapshot): Offer[] {
  const appraise = appraiser(snapshot);
  const needed = appraise.instance(old).expected_rate;
  const occupied = occupiedHosts(snapshot.instances);
  const fit = snapshot.offers
    .filter((offer) => !occupied.has(hostId(offer)))
    .map((offer) => ({ offer, ...appraise.offer(offer) }))
    .filter(({ unfit }) => unfit === null);
  const comparable = fit.filter(({ expected_rate }) => expected_rate >= needed * leastShare);
  const shortfallUsd = shortfallMarkup * Math.min(...fit.map(({ usd_per_proof }) => usd_per_proof));
  return (comparable.length > 0 ? comparable : fit)
    .map(({ offer, expected_rate: rate, usd_per_proof }) => ({
      offer,
      dph: rate * usd_per_proof + Math.max(0, needed - rate) * shortfallUsd,
    }))
    .sort((a, b) => a.dph - b.dph)
    .map(({ offer }) => offer);
}

/** The best replacement that the guard lets through beside `old`, or what stands in the way and its fix. */
export function chooseReplacement(old: Instance, snapshot: FullSnapshot): { offer: Offer } | { obstacle: string } {
  const usage = limitUsage(snapshot, snapshot.config);
  let obstacle: string | undefined;
  for (const offer of candidatesFor(old, snapshot)) {
    const refusal = refuseLaunch(usage, offer, snapshot.config, 'agent');
    if (refusal === null) return { offer };
    obstacle ??= `${refusal.reason}. ${refusal.remedy}`;
  }
  return { obstacle: obstacle ?? snapshot.offers_problem ?? 'no offer is fit to rent. See why with: drover offers' };
}
