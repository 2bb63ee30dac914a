import { refuseLaunch } from '../budget/guard.js';
import { isProbing, pauseFor, pauseOnAll } from '../budget/pauses.js';
import type { LimitUsage } from '../budget/usage.js';
import { occupiedHosts } from '../instance/instance.js';
import { compareOfferIds, hostId, isStock, leastBid, termsOf } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { type Candidate, type Objection, type Prospector, usdPerProof } from './prospects.js';
import type { Snapshot } from './snapshot.js';

/** An offer as a plan may take it. */
export interface Rentable extends Candidate {
  /** A plan takes one offer of a group. Offers on one host overlap. */
  group: string;
  /** How many of it. */
  copies: number;
}

/** The first machine of a type stands apart from the rest, because only it teaches what the type can do. */
function rentablesOf(prospect: Candidate, { max_instances }: Settings): Rentable[] {
  const first = Object.assign(prospect, { group: hostId(prospect.offer), copies: 1 });
  if (!isStock(prospect.offer) || max_instances < 2) return [first];
  return [first, { ...first, group: `more of ${first.group}`, copies: max_instances - 1 }];
}

/** The same offer at its lowest bid, if that is better value. A margin seldom helps, since a rival pays twice as much. */
function bidFor(onDemand: Candidate, prospects: Prospector, settings: Settings): Candidate | null {
  const bid_dph = settings.max_bid_instances > 0 ? leastBid(onDemand.offer) : null;
  if (bid_dph === null) return null;
  const bid = prospects.ofOffer(termsOf({ offer: onDemand.offer, bid_dph }));
  return bid.allInDph < onDemand.allInDph && prospects.objectionTo(bid) === null ? bid : null;
}

/** The offers that may be rented, best value first, and why not the others. */
export function sortOffers(
  snapshot: Snapshot,
  prospects: Prospector,
  usage: LimitUsage,
  settings: Settings,
): { candidates: Rentable[]; objections: Objection[] } {
  const occupied = occupiedHosts(snapshot.instances);
  const listed: readonly string[] | undefined = snapshot.config.markets;
  const offers = snapshot.offers.filter(({ market }) => listed?.includes(market) ?? true);
  // When every market is paused the offers stay, since they also say how long a start takes.
  const isAllPaused = pauseOnAll(usage.pauses, [...new Set(offers.map(({ market }) => market))]) !== null;
  const fit: Rentable[] = [];
  const objections: Objection[] = [];
  for (const offer of offers.filter((each) => !occupied.has(hostId(each)))) {
    const prospect = prospects.ofOffer(offer);
    const pause = isAllPaused ? null : pauseFor(usage.pauses, 'agent', offer.market);
    const objection =
      pause === null ? prospects.objectionTo(prospect) : ({ kind: 'paused', text: pause.reason } as const);
    const bid = pause === null ? bidFor(prospect, prospects, settings) : null;
    if (objection === null) fit.push(...rentablesOf(prospect, settings));
    if (bid !== null) fit.push(...rentablesOf(bid, settings));
    else if (objection !== null) objections.push(objection);
  }
  fit.sort((a, b) => usdPerProof(a) - usdPerProof(b) || compareOfferIds(a.offer.offer_id, b.offer.offer_id));

  // A market that is being probed gets one launch, so that the others are asked for the rest.
  const probeOn = (market: string): Rentable | undefined =>
    fit.find(({ offer }) => offer.market === market && refuseLaunch(usage, offer, settings, 'agent') === null);
  const candidates = fit.filter(
    (each) => !isProbing(usage.pauses, each.offer.market) || each === probeOn(each.offer.market),
  );
  return { candidates, objections };
}
