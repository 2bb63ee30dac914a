import { downloadUsd } from '../../../domain/budget/daily-spend.js';
import { passMark, refuseLaunch } from '../../../domain/budget/guard.js';
import { afterLaunch, limitUsage } from '../../../domain/budget/usage.js';
import type { Instance } from '../../../domain/instance/instance.js';
import { isLeaving, timers } from '../../../domain/instance/lifecycle.js';
import type { Offer } from '../../../domain/market/offer.js';
import { hostId, isStock } from '../../../domain/market/offer.js';
import { cheapestCover, type Option } from '../../../domain/planner/cover.js';
import { clamp, sumOf } from '../../../domain/planner/statistics.js';
import { type Fate, startingStates } from '../../model/index.js';
import { attemptsOn } from '../play.js';
import { type Decide, type Orders, type Policy, type Trial, ticksPerHour } from '../scenario.js';

type View = Parameters<Decide>[0];

interface Known {
  offer: Offer;
  rate: number;
  startHours: number;
  instance?: Instance;
  /** For stock: the machines that the market hands out before this one. */
  behind?: number;
}

const leadTicks = ticksPerHour;
/** How many of a stock offer's next machines it knows. To get past one, it rents it for a tick. */
const stockDepth = 4;
const longestHorizonHours = 60;
/** It changes machines for any gain above this. */
const stickiness = 0.02;
/** Under demand: the queue that it lets stand, in hours of load, and the time in which it works off the rest. */
const easyWaitHours = 0.5;
const catchUpHours = 4;
/** Under demand: the share of the load below which it buys although the queue is short. */
const leastShare = 0.7;
/** Under demand, a closer fit is gone before it has paid, so a swap must cut the price of a proof to this share. */
const swapShare = 0.8;

function startsWell(fate: Fate, offer: Offer, { config }: View): boolean {
  const isInTime = startingStates.every((state) => fate.seconds[state] <= config[timers[state].timeout]);
  return fate.failure === null && isInTime && fate.benchRate >= passMark(offer.dph, config);
}

interface Foresight {
  /** The capacity to have one start from now. */
  need: number;
  /** The capacity to keep until then. */
  keep: number;
  /** How long `need` will last. */
  hours: number;
}

function foresee(trial: Trial, { config, demand }: View, tick: number): Foresight {
  const loadAt = (at: number): number => trial.workload?.rates[Math.min(at, trial.ticks - 1)] ?? trial.targetAt(at);
  const withBacklog = (load: number, hours: number): number => {
    if (demand === undefined) return load;
    const extra = Math.max(0, demand.pending - easyWaitHours * load) / hours;
    return clamp(load + extra, config.min_proofs_hr, config.target_proofs_hr);
  };
  const need = withBacklog(loadAt(tick + leadTicks), catchUpHours);
  let keep = need;
  for (let at = tick; at <= tick + 1.5 * leadTicks; at++) keep = Math.max(keep, withBacklog(loadAt(at), 1));
  let end = tick + leadTicks;
  while (end < trial.ticks && loadAt(end) >= loadAt(tick + leadTicks) / 2) end += 3;
  return { need, keep, hours: clamp((end - tick - leadTicks) / ticksPerHour, 0.5, longestHorizonHours) };
}

const allInDph = ({ offer, startHours, instance }: Known, { config }: View, hours: number): number =>
  offer.dph + (instance ? 0 : (startHours * offer.dph + downloadUsd(offer, config)) / hours);

/** The cheapest of `pool` that give `need`, in the room that `kept` leaves. */
function choose(pool: Known[], view: View, need: number, hours: number, kept: Known[] = []): Known[] {
  const { config } = view;
  const dph = Math.min(config.max_dph, (config.max_usd_per_day ?? Infinity) / 25);
  const room = { dph: dph - sumOf(kept, ({ offer }) => offer.dph), slots: config.max_instances - kept.length };
  const optionsWith = (isShort: boolean): Option<Known>[] =>
    pool.map((item) => {
      const { offer, rate, instance } = item;
      const cost = allInDph(item, view, hours) * (instance ? 1 - stickiness : 1);
      const worth = isShort && !instance ? ((1 - stickiness) * offer.dph) / cost : 1;
      const group = isStock(offer) ? (instance?.uuid ?? `${offer.offer_id}/${item.behind}`) : hostId(offer);
      return { item, group, rate: rate * worth, cost, dph: offer.dph, slots: 1 };
    });
  const cover = cheapestCover(optionsWith(false), need, room);
  return (cover.rate >= need ? cover : cheapestCover(optionsWith(true), need, room)).items;
}

const capacityOf = (machines: readonly Known[]): number => sumOf(machines, ({ rate }) => rate);

/** Nothing is rented for capacity that is about to become needless. */
function forTarget(fleet: Known[], offers: Known[], view: View, { need, keep, hours }: Foresight): Known[] {
  const isWindingDown = keep > need && capacityOf(fleet) >= need;
  return isWindingDown ? choose(fleet, view, keep, hours) : choose([...fleet, ...offers], view, need, hours);
}

function forDemand(fleet: Known[], offers: Known[], view: View, { need, keep, hours }: Foresight): Known[] {
  const capacity = capacityOf(fleet);
  const isQueueLong = (view.demand?.pending ?? 0) > easyWaitHours * need;
  const isShort = capacity < (isQueueLong ? need : leastShare * need);
  const wanted = choose([...fleet, ...offers], view, isShort ? need : Math.min(keep, capacity), hours);
  const incoming = wanted.filter(({ instance }) => !instance);
  const outgoing = fleet.filter((machine) => !wanted.includes(machine));
  const price = (set: Known[]): number => sumOf(set, (each) => allInDph(each, view, hours)) / capacityOf(set);
  if (incoming.length === 0 || outgoing.length === 0 || price(incoming) <= swapShare * price(outgoing)) return wanted;
  return isShort
    ? [...fleet, ...choose(offers, view, need - capacity, hours, fleet)]
    : choose(fleet, view, keep, hours);
}

/** Each wanted machine, and of stock also those ahead of it. */
function toRent(wanted: Set<Known>): Offer[] {
  const counts = new Map<Offer, number>();
  for (const { offer, instance, behind = 0 } of wanted) {
    if (!instance) counts.set(offer, Math.max(counts.get(offer) ?? 0, behind + 1));
  }
  return [...counts].flatMap(([offer, count]) => Array<Offer>(count).fill(offer));
}

function pursue(wanted: Set<Known>, fleet: Known[], view: View, keep: number): Orders {
  let [usage, lacksRoom] = [limitUsage(view, view.config), false];
  const launch: Offer[] = [];
  for (const offer of toRent(wanted)) {
    const refusal = refuseLaunch(usage, offer, view.config, 'agent');
    lacksRoom ||= refusal?.limit === 'max_dph' || refusal?.limit === 'max_instances';
    if (refusal !== null) continue;
    usage = afterLaunch(usage, offer, view.config);
    launch.push(offer);
  }
  const runningRate = ({ instance, rate }: Known): number => (instance?.state === 'running' ? rate : 0);
  let spare = sumOf(fleet, runningRate) - keep;
  const stop = fleet
    .filter((machine) => !wanted.has(machine))
    .sort((a, b) => a.rate / a.offer.dph - b.rate / b.offer.dph)
    .filter((machine) => {
      if (!lacksRoom && runningRate(machine) > Math.max(0, spare) + 1e-6) return false;
      spare -= runningRate(machine);
      return true;
    });
  return { launch, stop: stop.flatMap(({ instance }) => instance ?? []) };
}

/**
 * Knows every true rate, which starts will fail, and all future demand and targets. It does not know when a machine
 * will die, or which offers will appear. It is a strong policy, not a proven optimum.
 */
export const clairvoyant: Policy = {
  name: 'clairvoyant',
  role: 'clairvoyant',
  start(trial) {
    const fates = new Map<string, Fate>();
    const fateOf = (offer: Offer, attempt: number): Fate => {
      const key = `${offer.offer_id}/${attempt}`;
      const fate = fates.get(key) ?? trial.market.fate(offer, attempt);
      fates.set(key, fate);
      return fate;
    };
    const known = (offer: Offer, fate: Fate): Known => ({
      offer,
      rate: fate.rate,
      startHours: sumOf(startingStates, (state) => fate.seconds[state]) / 3600,
    });
    return (view, tick) => {
      const fleet = view.instances.flatMap((instance, index): Known[] => {
        if (isLeaving(instance.state)) return [];
        const fate = fateOf(instance.offer, attemptsOn(instance.offer, view.instances.slice(0, index)));
        const rate = startsWell(fate, instance.offer, view) ? fate.rate : 0;
        return [{ ...known(instance.offer, fate), rate, instance }];
      });
      const offers = view.offers.flatMap((offer) => {
        const attempts = attemptsOn(offer, view.instances);
        return Array.from({ length: isStock(offer) ? stockDepth : 1 }, (_, behind): Known[] => {
          const fate = fateOf(offer, attempts + behind);
          const next = known(offer, fate);
          const startHours = next.startHours + behind / ticksPerHour;
          return startsWell(fate, offer, view) ? [{ ...next, startHours, behind }] : [];
        }).flat();
      });
      const foresight = foresee(trial, view, tick);
      const wanted = (view.demand === undefined ? forTarget : forDemand)(
        fleet.filter(({ rate }) => rate > 0),
        offers,
        view,
        foresight,
      );
      return pursue(new Set(wanted), fleet, view, foresight.keep);
    };
  },
};
