import { formatDuration, formatRate, oneLine, plural } from '../format.js';
import { afterLaunch, refuseStop } from '../guard.js';
import type { Instance } from '../instance.js';
import type { Offer } from '../offer.js';
import { excessOf } from '../shedding.js';
import type { Appraisal, Plan, Snapshot } from '../snapshot.js';
import { projectedRate } from './goal.js';
import { fillGap, findSavings, type Purchase } from './launches.js';
import { type Prospect, prospector, usdPerProof } from './prospects.js';
import { standing, whatBinds, whyFill, whyReplace, whySurplus, whySwap } from './reasons.js';
import { admitted, without } from './room.js';
import { type Machine, type Situation, settingsOf, situationOf } from './situation.js';
import { surplusOf } from './surplus.js';
import { departing, findSwap } from './swaps.js';

type Decision = Partial<Pick<Plan, 'launch' | 'stop'>> & { verdict: string };

const toLaunch = (offers: readonly Prospect[], why: (offer: Prospect) => string): Plan['launch'] =>
  offers.map((each) => ({ offer_id: each.offer.offer_id, expected_rate: tenths(each.rate), why: why(each) }));

const toStop = (machines: readonly Machine[], why: (machine: Machine) => string): Plan['stop'] =>
  machines.map((machine) => ({ uuid: machine.instance.uuid, why: why(machine) }));

const tenths = (rate: number): number => Math.round(rate * 10) / 10;

function whenShort(situation: Situation): Decision {
  const { goal, projected, tally, settings } = situation;
  const gapAfter = ({ launches }: Purchase): number => goal.rate - projected - projectedRate(launches);
  let purchase = fillGap(situation, tally);
  if (gapAfter(purchase) > 0) {
    const leaving = departing(situation);
    if (leaving.length > 0) {
      // Spending the last of the budget on a poor machine now would take the room of a better one in a few minutes.
      const { launches } = fillGap(situation, without(tally, leaving));
      purchase = { launches: admitted(launches, tally, settings), outgoing: [] };
    } else {
      const swap = findSwap(situation, purchase);
      const stop = toStop(swap.outgoing, (machine) => whySwap(machine, swap));
      const verdict = `Short by ${formatRate(goal.rate - projected)}: stop ${plural(stop.length, 'machine')} to make room for faster ones`;
      if (stop.length > 0) return { stop, verdict };
    }
  }

  const launch = toLaunch(purchase.launches, (offer) => whyFill(offer, purchase, situation));
  const action = `Launch ${plural(launch.length, 'machine')}`;
  if (gapAfter(purchase) <= 0) return { launch, verdict: action };
  const after = purchase.launches.reduce((sum, { offer }) => afterLaunch(sum, offer, settings), tally);
  const shortfall = `by ${formatRate(Math.max(0.1, gapAfter(purchase)))}: ${whatBinds(situation, after, purchase.launches)}`;
  return { launch, verdict: launch.length === 0 ? `Short ${shortfall}` : `${action}. Still short ${shortfall}` };
}

function whenCovered(situation: Situation): Decision {
  const surplus = surplusOf(situation);
  if (surplus.length > 0) {
    const machines = plural(surplus.length, 'surplus machine');
    const wait = formatDuration(situation.stopsWaitMs / 1000);
    const refusal = refuseStop(situation.tally, false, situation.settings);
    if (refusal !== null) return { verdict: `${machines} cannot go: ${oneLine(refusal.reason)}` };
    if (situation.stopsWaitMs > 0) return { verdict: `${machines} will go in ${wait}, after scale_down_delay` };
    return { stop: toStop(surplus, (machine) => whySurplus(machine, surplus, situation)), verdict: `Stop ${machines}` };
  }
  const savings = findSavings(situation);
  if (savings.launches.length > 0) {
    const launch = toLaunch(savings.launches, (offer) => whyReplace(offer, savings));
    return {
      launch,
      verdict: `Launch ${launch.length} to replace ${plural(savings.outgoing.length, 'costlier machine')}`,
    };
  }
  const excess = excessOf(situation.snapshot.instances, situation.settings, situation.nowMs);
  if (excess !== null) return { verdict: `The monitor sheds machines, because ${excess}` };
  if (situation.goal.isBlind) return { verdict: 'Demand is unknown, so the fleet holds' };
  return { verdict: situation.projected < situation.goal.rate ? 'The queue absorbs the gap' : 'No action needed' };
}

/** What to rent and what to stop. The same snapshot always gives the same plan, and the guard refuses none of it. */
export function plan(snapshot: Snapshot): Plan {
  const situation = situationOf(snapshot);
  const decide = situation.projected < situation.goal.leastRate ? whenShort : whenCovered;
  const { launch = [], stop = [], verdict } = decide(situation);
  return {
    goal_proofs_hr: situation.goal.rate,
    projected_proofs_hr: situation.projected,
    running_proofs_hr: situation.running,
    launch,
    stop,
    summary: `${standing(situation)}. ${verdict}`,
  };
}

/** The capacity that the fleet should have: the target or, under `scaling=demand`, what demand calls for. */
export const goalOf = (snapshot: Snapshot): number => situationOf(snapshot).goal.rate;

export interface Appraiser {
  offer(offer: Offer): Appraisal;
  /** What has been paid for it already is left out. */
  instance(instance: Instance): Appraisal;
}

/** Learns from the snapshot once, and then judges any offer or instance as `plan` would. */
export function appraiser(snapshot: Snapshot): Appraiser {
  const prospects = prospector(snapshot, settingsOf(snapshot), Date.parse(snapshot.now));
  const appraisalOf = (prospect: Prospect, unfit: string | null): Appraisal => ({
    expected_rate: prospect.spread === 0 ? prospect.rate : tenths(prospect.rate),
    basis: prospect.basis,
    arrival_chance: prospect.arrivalChance,
    usd_per_proof: usdPerProof(prospect),
    unfit,
  });
  return {
    offer(offer) {
      const prospect = prospects.ofOffer(offer);
      return appraisalOf(prospect, prospects.objectionTo(prospect)?.text ?? null);
    },
    instance: (instance) => appraisalOf(prospects.ofInstance(instance), null),
  };
}
