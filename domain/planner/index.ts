import { type Refusal, refuseStop } from '../budget/guard.js';
import { describeExcess } from '../budget/shedding.js';
import type { Demand } from '../demand/demand.js';
import type { Peak } from '../demand/peak.js';
import { formatDuration, formatRate, oneLine, plural } from '../format.js';
import type { Instance } from '../instance/instance.js';
import type { Offer } from '../market/offer.js';
import { hourMs, toIso } from '../time.js';
import { projectedRate } from './goal.js';
import { fillGap } from './launches.js';
import { type Candidate, prospector, usdPerProof } from './prospects.js';
import {
  describeCapacity,
  shortfallOf,
  whatBinds,
  whyFill,
  whyGapStays,
  whyGiveUp,
  whyLater,
  whyReplace,
  whyScheduleHolds,
  whySurplus,
  whySwap,
} from './reasons.js';
import { admitted, afterAdding, isMember, without } from './room.js';
import { findSavings } from './savings.js';
import { type FleetMember, isRunning, type PlanningInput, planningInput, withDefaults } from './situation.js';
import type { Appraisal, Plan, Snapshot } from './snapshot.js';
import { sumOf } from './statistics.js';
import { mayGiveUp, notWorthKeeping, worthParking } from './stopped.js';
import { surplusOf, unwanted } from './surplus.js';
import { departing, findSwap } from './swaps.js';
import { countedRate, isInDoubt, lastingRate } from './worth.js';

type Decision = Partial<Pick<Plan, 'launch' | 'stop' | 'park' | 'unpark'>> & { verdict: string };

const toLaunch = (offers: readonly Candidate[], why: (offer: Candidate) => string): Plan['launch'] =>
  offers.map((each) => ({
    offer_id: each.offer.offer_id,
    ...(each.offer.is_bid && { bid_dph: each.offer.dph }),
    expected_rate: rounded(each.rate),
    why: why(each),
  }));

const toStop = (machines: readonly FleetMember[], why: (machine: FleetMember) => string): Plan['stop'] =>
  machines.map((machine) => ({ uuid: machine.instance.uuid, why: why(machine) }));

/** To a tenth, or to three digits if that is finer. */
const rounded = (rate: number): number => (rate < 10 ? Number(rate.toPrecision(3)) : Math.round(rate * 10) / 10);

/** `Unpark 1 machine and launch 2 machines`. */
const describeActions = (counts: Record<string, number>, noun: string): string =>
  Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([verb, count], at) => `${at === 0 ? verb : verb.toLowerCase()} ${plural(count, noun)}`)
    .join(' and ');

/** The stopped machines that will not work soon, if the limits would allow more capacity without them. */
function inTheWay(input: PlanningInput, otherwise: readonly Candidate[]): FleetMember[] {
  const idle = input.stopped.filter((machine) => !otherwise.includes(machine) && mayGiveUp(machine, input));
  if (idle.length === 0) return [];
  const kept = input.stopped.filter((machine) => !idle.includes(machine));
  const freed = fillGap({ ...input, stopped: kept }, without(input.usage, idle));
  return sumOf(freed, countedRate) > sumOf(otherwise, countedRate) ? idle : [];
}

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
      const blocking = inTheWay(input, launches);
      if (blocking.length > 0) {
        const verdict = `Short by ${formatRate(shortfallOf(input))}: give up ${plural(blocking.length, 'stopped machine')} to make room`;
        return { stop: toStop(blocking, (machine) => whyGiveUp(machine, input, true)), verdict };
      }
      const swap = findSwap(input, launches);
      const stop = toStop(swap.outgoing, (machine) => whySwap(machine, swap, input));
      const verdict = `Short by ${formatRate(shortfallOf(input))}: stop ${plural(stop.length, 'machine')} to make room for faster ones`;
      if (stop.length > 0) return { stop, verdict };
    }
  }

  const launch = toLaunch(
    launches.filter((each) => !isMember(each)),
    (offer) => whyFill(offer, input),
  );
  const unpark = toStop(launches.filter(isMember), (machine) => whyFill(machine, input));
  const action = describeActions({ Unpark: unpark.length, Launch: launch.length }, 'machine');
  if (!staysShort(launches)) return { launch, unpark, verdict: action };
  const after = launches.reduce((sum, each) => afterAdding(sum, each, settings), usage);
  const shortfall = `by ${formatRate(shortfallOf(input) - projectedRate(launches))}: ${whatBinds(input, after, launches)}`;
  return {
    launch,
    unpark,
    verdict: launches.length === 0 ? `Short ${shortfall}` : `${action}. Still short ${shortfall}`,
  };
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
    const [why, parked] = [whySurplus(going, input), worthParking(going, input)];
    const park = toStop(parked, (machine) => `The work is likely to return. ${why(machine)}`);
    const stop = toStop(
      going.filter((machine) => !parked.includes(machine)),
      why,
    );
    return { stop, park, verdict: describeActions({ Stop: stop.length, Park: park.length }, 'surplus machine') };
  }
  const savings = findSavings(input);
  if (savings.launches.length > 0) {
    const launch = toLaunch(savings.launches, (offer) => whyReplace(offer, savings, input));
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
  return { verdict: whyScheduleHolds(input) ?? (shortfallOf(input) > 0 ? whyGapStays(input) : 'No action needed') };
}

function goalFigures({
  goal,
  nowMs,
}: PlanningInput): Pick<Plan, 'goal_proofs_hr' | 'present_goal_proofs_hr' | 'replan_at'> {
  const { raise, hoursUntilRenting } = goal.ahead;
  return {
    goal_proofs_hr: (raise ?? goal.needed).rate,
    ...(raise && { present_goal_proofs_hr: goal.needed.rate }),
    ...(hoursUntilRenting && { replan_at: toIso(Math.ceil(nowMs + hoursUntilRenting * hourMs)) }),
  };
}

/** What to rent, stop, park and unpark. The same snapshot always gives the same plan, and the guard refuses none of it. */
export function plan(snapshot: Snapshot): Plan {
  const input = planningInput(snapshot);
  const decide = lastingRate(input.fleet) < input.goal.leastRate ? whenShort : whenCovered;
  const { launch = [], stop = [], park = [], unpark = [], verdict } = decide(input);
  const decided = new Set([...stop, ...unpark].map(({ uuid }) => uuid));
  const givenUp = notWorthKeeping(input).filter(({ instance }) => !decided.has(instance.uuid));
  const givingUp = describeActions({ 'Give up': givenUp.length }, 'stopped machine');
  return {
    ...goalFigures(input),
    projected_proofs_hr: input.projected,
    running_proofs_hr: input.running,
    launch,
    stop: [...stop, ...toStop(givenUp, (machine) => whyGiveUp(machine, input, false))],
    park,
    unpark,
    summary: [describeCapacity(input), givingUp, givingUp && verdict === 'No action needed' ? '' : verdict]
      .filter(Boolean)
      .join('. '),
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
    stop: [
      ...toStop(all, (machine) => (now.includes(machine) ? whyNow(machine) : whyLater(machine, input))),
      ...toStop(notWorthKeeping(input), (machine) => whyGiveUp(machine, input, false)),
    ],
    unsettled: input.goal.keepRate === 0 ? 0 : input.fleet.filter((each) => !isRunning(each) || isInDoubt(each)).length,
  };
}

/** A plan's `goal_proofs_hr`: the target or what demand calls for, or a scheduled raise once it is time to rent for it. */
export const goalOf = (snapshot: Snapshot): number => goalFigures(planningInput(snapshot)).goal_proofs_hr;

/** The capacity that should be running now. A raise that has yet to come is no part of it. */
export const presentGoal = (planned: Plan): number => planned.present_goal_proofs_hr ?? planned.goal_proofs_hr;

export const letsAnyGo = ({ stop, park }: Plan): boolean => stop.length + park.length > 0;

/** Whether the fleet lacks any capacity that it should have. */
export const mustGrow = (snapshot: Snapshot): boolean => shortfallOf(planningInput(snapshot)) > 0;

/** What this reading of demand alone calls for. */
export function demandedCapacity(snapshot: Snapshot & { demand: Demand }): Peak {
  const demand = { ...snapshot.demand, recent_peak: undefined };
  const { goal } = planningInput({ ...snapshot, demand, config: { ...snapshot.config, min_proofs_hr: 0 } });
  return { goal_proofs_hr: goal.needed.rate, keep_proofs_hr: goal.needed.keepRate };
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
