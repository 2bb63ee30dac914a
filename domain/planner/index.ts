import { type Refusal, refuseStop } from '../budget/guard.js';
import { describeExcess } from '../budget/shedding.js';
import { afterLaunch } from '../budget/usage.js';
import type { Demand } from '../demand/demand.js';
import type { Peak } from '../demand/peak.js';
import { formatDuration, formatRate, oneLine, plural } from '../format.js';
import type { Instance } from '../instance/instance.js';
import type { Offer } from '../market/offer.js';
import { projectedRate } from './goal.js';
import { fillGap } from './launches.js';
import { type Candidate, prospector, usdPerProof } from './prospects.js';
import {
  describeCapacity,
  shortfallOf,
  whatBinds,
  whyFill,
  whyGapStays,
  whyLater,
  whyReplace,
  whySurplus,
  whySwap,
} from './reasons.js';
import { admitted, without } from './room.js';
import { findSavings } from './savings.js';
import { type FleetMember, isRunning, type PlanningInput, planningInput, withDefaults } from './situation.js';
import type { Appraisal, Plan, Snapshot } from './snapshot.js';
import { sumOf } from './statistics.js';
import { surplusOf, unwanted } from './surplus.js';
import { departing, findSwap } from './swaps.js';
import { countedRate, isInDoubt, lastingRate } from './worth.js';

type Decision = Partial<Pick<Plan, 'launch' | 'stop'>> & { verdict: string };

const toLaunch = (offers: readonly Candidate[], why: (offer: Candidate) => string): Plan['launch'] =>
  offers.map((each) => ({ offer_id: each.offer.offer_id, expected_rate: rounded(each.rate), why: why(each) }));

const toStop = (machines: readonly FleetMember[], why: (machine: FleetMember) => string): Plan['stop'] =>
  machines.map((machine) => ({ uuid: machine.instance.uuid, why: why(machine) }));

/** To a tenth, or to three digits if that is finer. */
const rounded = (rate: number): number => (rate < 10 ? Number(rate.toPrecision(3)) : Math.round(rate * 10) / 10);

function whenShort(input: PlanningInput): Decision {
  const { goal, fleet, usage, settings } = input;
  const staysShort = (launches: readonly Candidate[]): boolean =>
    lastingRate(fleet) + sumOf(launches, countedRate) < goal.leastRate;
  let launches = fillGap(input, usage);
  if (staysShort(launches)) {
    const leaving = departing(input);
    if (leaving.length > 0) {
      // Spending the last of the budget on a poor machine now would take the room of a better one in a few minutes.
      launches = admitted(fillGap(input, without(usage, leaving)), usage, settings);
    } else {
      const swap = findSwap(input, launches);
      const stop = toStop(swap.outgoing, (machine) => whySwap(machine, swap));
      const verdict = `Short by ${formatRate(shortfallOf(input))}: stop ${plural(stop.length, 'machine')} to make room for faster ones`;
      if (stop.length > 0) return { stop, verdict };
    }
  }

  const launch = toLaunch(launches, (offer) => whyFill(offer, input));
  const action = `Launch ${plural(launch.length, 'machine')}`;
  if (!staysShort(launches)) return { launch, verdict: action };
  const after = launches.reduce((sum, { offer }) => afterLaunch(sum, offer, settings), usage);
  const shortfall = `by ${formatRate(shortfallOf(input) - projectedRate(launches))}: ${whatBinds(input, after, launches)}`;
  return { launch, verdict: launch.length === 0 ? `Short ${shortfall}` : `${action}. Still short ${shortfall}` };
}

function whenCovered(input: PlanningInput): Decision {
  const surplus = surplusOf(input);
  if (surplus.length > 0) {
    const refusalOf = ({ instance }: FleetMember): Refusal | null =>
      refuseStop(input.usage, false, input.settings, instance.market);
    const going = surplus.filter((machine) => refusalOf(machine) === null);
    const machines = plural((going.length > 0 ? going : surplus).length, 'surplus machine');
    const wait = formatDuration(input.stopsWaitMs / 1000);
    const [refusal] = going.length > 0 ? [] : surplus.map(refusalOf);
    if (refusal) return { verdict: `${machines} cannot go: ${oneLine(refusal.reason)}` };
    if (input.stopsWaitMs > 0) return { verdict: `${machines} will go in ${wait}, after scale_down_delay` };
    return { stop: toStop(going, whySurplus(going, input)), verdict: `Stop ${machines}` };
  }
  const savings = findSavings(input);
  if (savings.launches.length > 0) {
    const launch = toLaunch(savings.launches, (offer) => whyReplace(offer, savings));
    return {
      launch,
      verdict: `Launch ${launch.length} to replace ${plural(savings.outgoing.length, 'costlier machine')}`,
    };
  }
  const excess = describeExcess(input.snapshot.instances, input.settings, input.nowMs);
  if (excess !== null) return { verdict: `The monitor sheds machines, because ${excess}` };
  if (input.goal.isBlind) return { verdict: 'Demand is unknown, so the fleet holds' };
  if (input.fleet.some(isInDoubt) && surplusOf(input, () => false).length > 0) {
    return { verdict: 'Surplus machines stay while another is suspect or has yet to prove itself' };
  }
  return { verdict: shortfallOf(input) > 0 ? whyGapStays(input) : 'No action needed' };
}

/** What to rent and what to stop. The same snapshot always gives the same plan, and the guard refuses none of it. */
export function plan(snapshot: Snapshot): Plan {
  const input = planningInput(snapshot);
  const decide = lastingRate(input.fleet) < input.goal.leastRate ? whenShort : whenCovered;
  const { launch = [], stop = [], verdict } = decide(input);
  return {
    goal_proofs_hr: input.goal.rate,
    projected_proofs_hr: input.projected,
    running_proofs_hr: input.running,
    launch,
    stop,
    summary: `${describeCapacity(input)}. ${verdict}`,
  };
}

export interface Outlook {
  /** The machines that go now, and those that go once the starts that stay are running. */
  stop: Plan['stop'];
  /** How many machines have yet to show what they do, which may change who goes. */
  unsettled: number;
}

/** Where the fleet is heading, if nothing new is learned. */
export function outlook(snapshot: Snapshot): Outlook {
  const input = planningInput(snapshot);
  const [now, all] = [surplusOf(input), unwanted(input)];
  const whyNow = whySurplus(now, input);
  return {
    stop: toStop(all, (machine) => (now.includes(machine) ? whyNow(machine) : whyLater(machine))),
    unsettled: input.goal.keepRate === 0 ? 0 : input.fleet.filter((each) => !isRunning(each) || isInDoubt(each)).length,
  };
}

/** The capacity that the fleet should have: the target or, under `scaling=demand`, what demand calls for. */
export const goalOf = (snapshot: Snapshot): number => planningInput(snapshot).goal.rate;

/** Whether the fleet lacks any capacity that it should have. */
export const mustGrow = (snapshot: Snapshot): boolean => shortfallOf(planningInput(snapshot)) > 0;

/** What this reading of demand alone calls for. */
export function demandedCapacity(snapshot: Snapshot & { demand: Demand }): Peak {
  const demand = { ...snapshot.demand, recent_peak: undefined };
  const { goal } = planningInput({ ...snapshot, demand, config: { ...snapshot.config, min_proofs_hr: 0 } });
  return { goal_proofs_hr: goal.rate, keep_proofs_hr: goal.keepRate };
}

export interface Appraiser {
  offer(offer: Offer): Appraisal;
  /** What has been paid for it already is left out. */
  instance(instance: Instance): Appraisal;
}

/** Learns from the snapshot once, and then judges any offer or instance as `plan` would. */
export function appraiser(snapshot: Snapshot): Appraiser {
  const prospects = prospector(snapshot, withDefaults(snapshot), Date.parse(snapshot.now));
  const appraisalOf = (prospect: Candidate, unfit: string | null): Appraisal => ({
    expected_rate: prospect.spread === 0 ? prospect.rate : rounded(prospect.rate),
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
