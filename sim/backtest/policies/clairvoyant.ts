import { downloadUsd } from '../../../domain/daily-spend.js';
import { afterLaunch, passMark, refuseLaunch, tallyOf } from '../../../domain/guard.js';
import type { Instance } from '../../../domain/instance.js';
import { isLeaving, stages } from '../../../domain/lifecycle.js';
import type { Offer } from '../../../domain/offer.js';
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
}

const leadTicks = ticksPerHour;
const longestHorizonHours = 60;
/** It changes machines for any gain above this. */
export const K = { stickiness: 0.02, slack: 1, ahead: 1, keepFrom: 0, keepTo: 1.5, level: 0.5 };

function startsWell(fate: Fate, offer: Offer, { config }: View): boolean {
  const isInTime = startingStates.every((state) => fate.seconds[state] <= config[stages[state].timeout]);
  return fate.failure === null && isInTime && fate.benchRate >= passMark(offer.dph, config);
}

/** The capacity to have one start from now, the capacity to keep until then, and how long the first will be needed. */
function foresee(trial: Trial, { config, demand }: View, tick: number): { need: number; keep: number; hours: number } {
  const loadAt = (at: number): number => trial.workload?.rates[Math.min(at, trial.ticks - 1)] ?? trial.targetAt(at);
  const pending = demand?.pending ?? 0;
  const withBacklog = (load: number, hours: number): number =>
    demand === undefined
      ? load
      : clamp(load + Math.max(0, pending - 0.4 * load) / hours, config.min_proofs_hr, config.target_proofs_hr);
  const need = withBacklog(
    Math.max(loadAt(tick + leadTicks), demand && loadAt(tick + leadTicks) > 0 ? loadAt(tick + K.ahead * leadTicks) : 0),
    2,
  );
  let keep = need;
  for (let at = tick + K.keepFrom; at <= tick + K.keepTo * leadTicks; at++)
    keep = Math.max(keep, withBacklog(loadAt(at), 1));
  let end = tick + leadTicks;
  while (end < trial.ticks && loadAt(end) >= K.level * loadAt(tick + leadTicks)) end += 3;
  return { need, keep, hours: clamp((end - tick - leadTicks) / ticksPerHour, 0.5, longestHorizonHours) };
}

function choose(fleet: Known[], offers: Known[], view: View, need: number, hours: number): Set<Known> {
  const { config } = view;
  const dayDph = (config.max_usd_per_day ?? Infinity) / 25;
  const room = { dph: Math.min(config.max_dph, dayDph), slots: config.max_instances };
  const optionsWith = (isShort: boolean): Option<Known>[] =>
    [...fleet, ...offers].map((item) => {
      const { offer, rate, startHours, instance } = item;
      const startDph = (startHours * offer.dph + downloadUsd(offer, config)) / hours;
      const cost = instance ? offer.dph * (1 - K.stickiness) : offer.dph + startDph;
      const worth = isShort && !instance ? ((1 - K.stickiness) * offer.dph) / cost : 1;
      return { item, group: offer.machine_id, rate: rate * worth, cost, dph: offer.dph, slots: 1 };
    });
  const cover = cheapestCover(optionsWith(false), need, room);
  return new Set((cover.rate >= need ? cover : cheapestCover(optionsWith(true), need, room)).items);
}

function pursue(wanted: Set<Known>, fleet: Known[], view: View, keep: number): Orders {
  let [tally, lacksRoom] = [tallyOf(view, view.config), false];
  const launch: Offer[] = [];
  for (const { offer } of [...wanted].filter(({ instance }) => !instance)) {
    const refusal = refuseLaunch(tally, offer, view.config, 'agent');
    lacksRoom ||= refusal?.limit === 'max_dph' || refusal?.limit === 'max_instances';
    if (refusal !== null) continue;
    tally = afterLaunch(tally, offer, view.config);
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
    const fateOf = (offer: Offer, earlier: readonly Instance[]): Fate => {
      const attempt = attemptsOn(offer.machine_id, earlier);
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
      const fleet = view.instances.flatMap((instance, index): Known[] =>
        isLeaving(instance.state)
          ? []
          : [{ ...known(instance.offer, fateOf(instance.offer, view.instances.slice(0, index))), instance }],
      );
      const offers = view.offers.flatMap((offer) => {
        const fate = fateOf(offer, view.instances);
        return startsWell(fate, offer, view) ? [known(offer, fate)] : [];
      });
      const { need, keep, hours } = foresee(trial, view, tick);
      // Nothing is rented for capacity that is about to become needless.
      const capacity = sumOf(fleet, ({ rate }) => rate);
      const isAbsorbed =
        view.demand !== undefined && capacity < need && capacity >= K.slack * need && view.demand.pending < 0.3 * need;
      const isWindingDown = isAbsorbed || (keep > need && capacity >= need);
      const wanted = isWindingDown ? choose(fleet, [], view, keep, hours) : choose(fleet, offers, view, need, hours);
      return pursue(wanted, fleet, view, keep);
    };
  },
};
