import { refuseLaunch } from '../budget/guard.js';
import { pauseOnAll } from '../budget/pauses.js';
import type { LimitUsage } from '../budget/usage.js';
import { formatDph, formatDuration, formatRate, formatUsd, formatUsdEach, oneLine, plural } from '../format.js';
import { describeGpus, formatPrice, hostId, isStock } from '../market/offer.js';
import { rateIn, unitWords } from '../unit.js';
import type { Period } from './ahead.js';
import { type Goal, projectedRate } from './goal.js';
import type { Purchase } from './launches.js';
import { type Candidate, type Objection, usdPerProof } from './prospects.js';
import { isMember } from './room.js';
import type { FleetMember, PlanningInput } from './situation.js';
import type { Appraisal } from './snapshot.js';
import { sumOf } from './statistics.js';
import { hoursStopped } from './stopped.js';
import { tuning } from './tuning.js';
import { lastingRate } from './worth.js';

const evidence: Record<Appraisal['basis'], string> = {
  observed: 'observed',
  benchmark: 'benchmarked',
  host: "from this host's record",
  similar: 'from similar hardware',
  prior: 'a guess from its hardware',
};

const objectionKinds: Record<Objection['kind'], string> = {
  failed: 'on a host that failed lately',
  ending: 'with a contract that ends too soon',
  paused: 'on a market where launching is paused',
  link: 'too slow to download within params_timeout',
  rate: 'expected below the pass mark (min_rate, max_usd_per_proof; if the work is not cuzk, set workload=generic; drover launch measures one anyway)',
};

const hardware = ({ offer }: Candidate): string =>
  `${oneLine(describeGpus(offer), 60)} at ${formatPrice(offer.dph, offer.is_bid)}`;
const totalRate = (prospects: readonly Candidate[]): number => sumOf(prospects, ({ rate }) => rate);
const totalDph = (prospects: readonly Candidate[]): number => sumOf(prospects, ({ offer }) => offer.dph);

function labels(machines: readonly FleetMember[]): string {
  const named = machines.slice(0, 4).map(({ instance }) => oneLine(instance.label, 60));
  return named.join(', ') + (machines.length > named.length ? ` and ${machines.length - named.length} more` : '');
}

function describeOffer(offer: Candidate, { settings: { unit } }: PlanningInput): string {
  const basis = offer.basis === 'host' && isStock(offer.offer) ? 'from this type in that place' : evidence[offer.basis];
  const rate = `${rateIn(unit, offer.rate)} (${basis}, ±${Math.round(offer.spread * 100)}%)`;
  const start = `${formatDuration(offer.startHours * 3600)} and ${formatUsd(offer.startUsd)} to start`;
  const chance = `${Math.round(offer.arrivalChance * 100)}% likely to arrive`;
  const lasting = offer.offer.is_bid ? ` and to last ${formatDuration(offer.usefulHours * 3600)}` : '';
  return `${hardware(offer)}: ${rate}, ${start}, ${chance}${lasting}, ${formatUsdEach(usdPerProof(offer))} ${unitWords(unit).each} all in`;
}

const describeMachine = (machine: FleetMember, { settings }: PlanningInput): string =>
  `${hardware(machine)}, ${rateIn(settings.unit, machine.rate)} (${evidence[machine.basis]})`;

const endingOf = ({ fleet }: PlanningInput): FleetMember[] => fleet.filter(({ isEnding }) => isEnding);

/** What projected capacity lacks of the goal, once the contracts that are ending have ended. */
export const shortfallOf = (input: PlanningInput): number =>
  input.goal.rate - input.projected + projectedRate(endingOf(input));

const describeWhen = ({ fromHours }: Period): string =>
  `which the schedule brings ${fromHours > 0 ? `in ${formatDuration(fromHours * 3600)}` : 'now'}`;

const describePeriod = (period: Period): string => `${formatRate(period.rate)}, ${describeWhen(period)}`;

/** The goal of `period`, or else the present one. */
function describeGoal({ needed, reserve }: Goal, period: Period | undefined): string {
  const goal = period === undefined ? formatRate(needed.rate) : describePeriod(period);
  return reserve > 0 ? `${goal}${period ? ',' : ''} and ${formatRate(reserve)} in hand against lost bids` : goal;
}

/** Why a gap or a surplus that the present goal shows is left alone, if the schedule is the cause. */
export function whyScheduleHolds({ goal: { ahead, needed }, projected }: PlanningInput): string | null {
  if (ahead.lowering && projected < needed.rate) {
    return `A machine rented now would not be running before the goal falls to ${describePeriod(ahead.lowering)}`;
  }
  if (!ahead.awaited || ahead.raise || projected <= needed.keepRate) return null;
  return `Machines are kept for the goal of ${describePeriod(ahead.awaited)}`;
}

export function whyGiveUp(machine: FleetMember, input: PlanningInput, needsRoom: boolean): string {
  const { instance, isEnding } = machine;
  const cause = isEnding
    ? 'its contract is ending'
    : needsRoom
      ? 'a working machine needs its room'
      : 'its return is no longer worth its disk';
  return `It has been ${instance.state} for ${formatDuration(hoursStopped(instance, input) * 3600)}, and ${cause}. ${describeMachine(machine, input)}.`;
}

export function whyFill(offer: Candidate, input: PlanningInput): string {
  const ending = endingOf(input);
  const subject = ending.length === 0 ? 'The fleet' : `The contract of ${labels(ending)} is ending, and the rest`;
  return `${subject} is ${formatRate(shortfallOf(input))} short of ${describeGoal(input.goal, input.goal.ahead.raise ?? input.goal.ahead.lowering)}. ${isMember(offer) ? describeMachine(offer, input) : describeOffer(offer, input)}.`;
}

export function whyGapStays({ fleet, goal, settings }: PlanningInput): string {
  if (projectedRate(fleet) >= goal.ahead.need.rate) return 'No action needed';
  if (lastingRate(fleet) >= goal.rate) return 'The machines that are starting cover the gap, if they arrive';
  return settings.scaling === 'demand' ? 'The queue absorbs the gap' : 'The gap costs more to close than to leave';
}

export const whyLater = (machine: FleetMember, input: PlanningInput): string =>
  `Surplus once the machines that stay are running and have proved themselves. ${describeMachine(machine, input)}.`;

export function whyReplace(offer: Candidate, { launches, outgoing }: Purchase, input: PlanningInput): string {
  const savedDph = totalDph(outgoing) - totalDph(launches);
  const repaid = formatDuration((3600 * sumOf(launches, ({ startUsd }) => startUsd)) / savedDph);
  const old = `${labels(outgoing)} (${rateIn(input.settings.unit, totalRate(outgoing))} for ${formatDph(totalDph(outgoing))})`;
  const subject = launches.length === 1 ? 'Replaces' : `With ${launches.length - 1} more, replaces`;
  return `${subject} ${old} once running, if it is as fast as expected: saves ${formatDph(savedDph)}, which repays the start in ${repaid}. ${describeOffer(offer, input)}.`;
}

export function whySwap(machine: FleetMember, { launches, outgoing }: Purchase, input: PlanningInput): string {
  const offers = launches.map(({ offer }) => offer.offer_id).join(', ');
  const gain = `${rateIn(input.settings.unit, totalRate(launches))} in place of ${formatRate(totalRate(outgoing))}`;
  return `The limits cannot reach the goal, and this makes room for offer ${offers}: ${gain}. ${describeMachine(machine, input)}.`;
}

export function whySurplus(stops: readonly FleetMember[], input: PlanningInput): (machine: FleetMember) => string {
  const { goal, projected } = input;
  const left = formatRate(Math.max(0, projected - projectedRate(stops)));
  return (machine) => {
    const cause = machine.isEnding ? `Its contract ends at ${machine.offer.ends_at}` : 'Surplus';
    return `${cause}: the machines that stay give ${left} for a goal of ${describeGoal(goal, goal.ahead.awaited)}. ${describeMachine(machine, input)}.`;
  };
}

/** What keeps the planner from renting more, given how much of each limit is used after its launches. */
export function whatBinds(input: PlanningInput, usage: LimitUsage, launches: readonly Candidate[]): string {
  const { settings, snapshot, candidates, objections } = input;
  const pause = pauseOnAll(usage.pauses, input.markets);
  if (pause !== null) return `launching is paused (${oneLine(pause.reason, 200)})`;
  if (snapshot.offers_problem) return `there are no offers (${oneLine(snapshot.offers_problem, 400)})`;
  if (settings.max_dph === 0) return 'max_dph is 0';
  if (snapshot.offers.length === 0) return 'there are no offers';

  if (input.lacksScale && input.fleet.length + launches.length >= tuning.firstWave) {
    return 'the rest waits for a first benchmark, since expected_rate is not set';
  }

  const hosts = new Set(launches.filter(({ offer }) => !isStock(offer)).map(({ offer }) => hostId(offer)));
  const [cheapest] = candidates
    .filter(({ offer }) => !hosts.has(hostId(offer)) && !(offer.is_bid && usage.bids >= settings.max_bid_instances))
    .sort((a, b) => a.offer.dph - b.offer.dph);
  if (cheapest !== undefined) {
    const refusal = refuseLaunch(usage, cheapest.offer, settings, 'agent');
    if (refusal === null) return 'the rest waits for the next plan';
    return `${refusal.limit === 'pause' ? 'the pause' : refusal.limit} allows no more (${refusal.reason})`;
  }
  const counts = Object.entries(objectionKinds).map(([kind, text]): [number, string] => [
    objections.filter((objection) => objection.kind === kind).length,
    text,
  ]);
  counts.push([snapshot.offers.length - objections.length, 'on a host that the fleet uses']);
  const listed = counts.filter(([count]) => count > 0).map(([count, text]) => `${count} ${text}`);
  return `of ${plural(snapshot.offers.length, 'offer')} none is left to rent: ${listed.join(', ')}`;
}

/** `projected capacity 516 >= target 500`. The figures are whole unless that would hide a gap. */
export function describeCapacity({ projected, goal: { needed, ahead }, settings }: PlanningInput): string {
  const goal = ahead.raise ?? needed;
  const isShort = projected < goal.rate;
  const shown =
    isShort && Math.round(projected) >= Math.round(goal.rate) ? Math.floor(projected * 10) / 10 : Math.round(projected);
  const name = settings.scaling === 'demand' ? 'goal' : 'target';
  const looksShort = shown < goal.rate;
  const wanted = looksShort !== isShort ? Math.round(goal.rate) : formatRate(goal.rate);
  const when = ahead.raise ? `, ${describeWhen(ahead.raise)}` : '';
  return `projected capacity ${shown} ${isShort ? '<' : '>='} ${name} ${wanted}${when}`;
}
