import { refuseLaunch } from '../budget/guard.js';
import { pauseFor, pauseOnAll } from '../budget/pauses.js';
import { afterLaunch, type LimitUsage, limitUsage } from '../budget/usage.js';
import { plural } from '../format.js';
import { type Instance, isServing, occupiedHosts } from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import { hostId, isStock, type Offer } from '../market/offer.js';
import { cheapestCover, type Room } from '../planner/cover.js';
import { appraiser, plan } from '../planner/index.js';
import { allowanceOf } from '../planner/room.js';
import type { Snapshot } from '../planner/snapshot.js';
import { sumOf } from '../planner/statistics.js';
import type { Settings } from '../schemas/settings/index.js';
import { rateIn } from '../unit.js';

type FullSnapshot = Snapshot & { config: Settings };

/** A replacement may be this much slower than it should be, which is within a benchmark's noise. */
const noiseShare = 0.05;
/** Even where the fleet can spare it, a machine is not replaced by one of under this share, if there is a choice. */
const leastShare = 0.5;

/** A held one counts too: the rollout waits for it, and rents no other in its place. */
const replacementsOf = (old: Instance, { instances }: Snapshot): Instance[] =>
  instances.filter(({ replaces, state }) => replaces === old.uuid && !isLeaving(state));

/** The capacity that `old` has, and the part of it that must still be found before it may go without leaving the fleet short. */
export function capacityToCover(old: Instance, snapshot: FullSnapshot): { rate: number; missing: number } {
  const appraise = appraiser(snapshot);
  const rateOf = (instance: Instance): number => appraise.instance(instance).expected_rate;
  const others = snapshot.instances.filter(
    (each) =>
      each.state === 'running' &&
      isServing(each, Date.parse(snapshot.now)) &&
      each.uuid !== old.uuid &&
      each.replaces !== old.uuid,
  );
  const rate = rateOf(old);
  const needed = Math.min(rate, plan({ ...snapshot, offers: [] }).goal_proofs_hr - sumOf(others, rateOf));
  const covered = sumOf(replacementsOf(old, snapshot), rateOf);
  return { rate, missing: Math.max(0, needed - noiseShare * rate - covered) };
}

/** `obstacle` ends with its fix. `wanted` is what would be rented but for it. */
export type Choice = { offers: [Offer, ...Offer[]] } | { obstacle: string; wanted: Offer[] };

export const cannotReplace = (old: Instance, obstacle: string): string =>
  `Cannot start a replacement beside ${old.label}: ${obstacle}`;

function refusalOf(offers: readonly Offer[], usage: LimitUsage, settings: Settings): string | null {
  const [last, ...rest] = offers;
  const afterRest = rest.reduce((sum, offer) => afterLaunch(sum, offer, settings), usage);
  // While launches are probed one at a time, the others may follow the first.
  const refusal = last && refuseLaunch({ ...afterRest, pauses: usage.pauses }, last, settings, 'agent');
  return refusal ? `${refusal.reason}. ${refusal.remedy}` : null;
}

/** The cheapest machines that cover what `old` does and that the guard lets through beside it, or what stands in the way. */
export function chooseReplacements(old: Instance, snapshot: FullSnapshot): Choice {
  const { config: settings } = snapshot;
  const appraise = appraiser(snapshot);
  const usage = limitUsage(snapshot, settings);
  const allowance = allowanceOf(usage, settings);
  const occupied = occupiedHosts(snapshot.instances);
  // With every market paused, the guard's refusal says so.
  const isAllPaused = pauseOnAll(usage.pauses, settings.markets) !== null;
  const options = snapshot.offers
    .filter(
      (offer) =>
        !occupied.has(hostId(offer)) && (isAllPaused || pauseFor(usage.pauses, 'agent', offer.market) === null),
    )
    .map((offer) => ({ offer, ...appraise.offer(offer) }))
    .filter(({ unfit }) => unfit === null)
    .map(({ offer, expected_rate: rate, usd_per_proof }) => ({
      item: offer,
      group: hostId(offer),
      copies: isStock(offer) ? settings.max_instances : 1,
      rate,
      cost: rate * usd_per_proof,
      dph: allowance.dphOf(offer),
      slots: 1,
    }));
  const { rate, missing } = capacityToCover(old, snapshot);
  const cover = (need: number, room: Room): Offer[] => {
    const found = cheapestCover(options, need, room);
    return found.rate >= need ? found.items : [];
  };

  const isFirst = replacementsOf(old, snapshot).length === 0;
  const least = Math.max(missing, Math.min(...options.map((option) => option.rate)));
  // One machine of about the same size is preferred, even where the fleet could do with less.
  const alike = isFirst ? [1 - noiseShare, leastShare].filter((share) => share * rate > least) : [];
  const attempts = [
    ...alike.map((share) => ({ need: share * rate, slots: 1 })),
    { need: least, slots: Number.POSITIVE_INFINITY },
  ];
  for (const { need, slots } of attempts) {
    const [first, ...rest] = cover(need, { dph: allowance.dph, slots: Math.min(slots, allowance.slots) });
    if (first !== undefined && refusalOf([first, ...rest], usage, settings) === null)
      return { offers: [first, ...rest] };
  }

  const wanted = cover(least, { dph: Number.POSITIVE_INFINITY, slots: Number.POSITIVE_INFINITY });
  const takes = `Covering ${rateIn(settings.unit, missing)} takes ${plural(wanted.length, 'machine')}`;
  const refusal = refusalOf(wanted, usage, settings);
  if (refusal !== null) return { obstacle: wanted.length > 1 ? `${takes}: ${refusal}` : refusal, wanted };
  const none =
    options.length === 0
      ? 'no offer is fit to rent'
      : `the fit offers together do not cover ${rateIn(settings.unit, missing)}`;
  return { obstacle: snapshot.offers_problem ?? `${none}. See why with: drover offers`, wanted };
}
