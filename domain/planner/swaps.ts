import { type Instance, isBilling } from '../instance/instance.js';
import { isPoweredOff } from '../instance/interruptions.js';
import { isLeaving } from '../instance/lifecycle.js';
import { hourMs } from '../time.js';
import { type Option, takenOf } from './cover.js';
import { projectedRate } from './goal.js';
import { noPurchase, type Purchase } from './launches.js';
import type { Candidate } from './prospects.js';
import { admitted, allowanceOf, coverWithin, without } from './room.js';
import { replaceable, replacements } from './savings.js';
import type { FleetMember, PlanningInput } from './situation.js';
import { sumOf } from './statistics.js';
import { tuning } from './tuning.js';
import { lastingRate, netRate } from './worth.js';

/** Machines whose budget will soon be free. One that has overstayed may never give it back. */
export function departing({ snapshot, settings, nowMs }: PlanningInput): Instance[] {
  return snapshot.instances.filter((instance) => {
    if (!isLeaving(instance.state) || instance.parking || !isBilling(instance)) return false;
    const seconds = settings.destroy_patience + (instance.state === 'draining' ? settings.drain_timeout : 0);
    return nowMs - Date.parse(instance.state_since) < seconds * 1000;
  });
}

/** A record without `short_stop_at` does not say whether its stop was short, so it is taken to have been. */
function shortStopsLeft({ snapshot, settings, usage, nowMs }: PlanningInput): number {
  const unmarked = snapshot.instances.filter(
    (instance) =>
      instance.short_stop_at === undefined &&
      !isPoweredOff(instance) &&
      (instance.state === 'draining' || instance.kill_cause === 'stopped') &&
      nowMs - Date.parse(instance.state_since) < hourMs,
  );
  return settings.max_stops_per_hour - usage.shortStopsLastHour - unmarked.length;
}

/**
 * For a fleet that the budget or `max_instances` keeps short: machines to stop so that faster ones fit. The launches
 * are for a later plan, because a stopped machine keeps its budget until it is confirmed gone.
 */
export function findSwap(input: PlanningInput, otherwise: readonly Candidate[]): Purchase {
  const { settings, usage, goal, fleet } = input;
  const now = allowanceOf(usage, settings);
  const optional = replaceable(input).slice(0, Math.max(0, shortStopsLeft(input)));
  const allowance = allowanceOf(without(usage, optional), settings);
  if (optional.length === 0 || now.dph < -1e-9 || otherwise.length >= now.launches) return noPurchase;

  const candidates = replacements(input);
  const keptRate = (machine: FleetMember): number => machine.rate * (1 + tuning.leastSwapGain);
  const optionOf = (item: Candidate, group: number | string, rate: number, dph: number): Option<Candidate> => ({
    item,
    group,
    rate,
    cost: dph,
    dph,
    slots: 1,
  });
  const options = [
    ...optional.map((each) => optionOf(each, each.instance.uuid, keptRate(each), each.offer.dph)),
    ...candidates.map((each) => ({
      ...optionOf(each, each.group, netRate(each), allowance.dphOf(each.offer)),
      copies: each.copies,
    })),
  ];
  const need = goal.rate - lastingRate(fleet) + sumOf(optional, keptRate);
  const cover = coverWithin(options, need, {
    ...allowance,
    slots: Math.min(allowance.slots, allowance.launches + optional.length),
  });
  const chosen = new Set(cover.items);
  const outgoing = optional.filter((machine) => !chosen.has(machine));
  const launches = admitted(takenOf(candidates, cover), without(usage, outgoing), settings);
  const gain = sumOf(launches, netRate) - sumOf(outgoing, keptRate);
  const ratePerDph = (rate: number, set: readonly Candidate[]): number => rate / sumOf(set, ({ offer }) => offer.dph);
  // Spending the last cents of the budget does not repay a start. Only scarce slots make size alone worth a swap.
  const isBetterValue =
    now.slots < 1 || ratePerDph(sumOf(launches, netRate), launches) > ratePerDph(sumOf(outgoing, keptRate), outgoing);
  const isBetter =
    isBetterValue &&
    gain > sumOf(otherwise, netRate) &&
    sumOf(launches, ({ rate }) => rate) > projectedRate(outgoing) + projectedRate(otherwise);
  const needsRoom = admitted(launches, usage, settings).length < launches.length;
  return needsRoom && isBetter ? { launches, outgoing } : noPurchase;
}
