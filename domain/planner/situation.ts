import { agentUsage, type LimitUsage } from '../budget/usage.js';
import { type Instance, isHeld, isServing } from '../instance/instance.js';
import { isStopped } from '../instance/lifecycle.js';
import { hostId, priceOf } from '../market/offer.js';
import { defaultSettings, type Settings } from '../schemas/settings/index.js';
import { type Goal, goalFor, projectedRate } from './goal.js';
import { type Candidate, type Objection, prospector, usdPerProof } from './prospects.js';
import { type Rentable, sortOffers } from './rentable.js';
import type { Snapshot } from './snapshot.js';
import { medianOf } from './statistics.js';
import { tuning } from './tuning.js';

export interface FleetMember extends Candidate {
  instance: Instance;
  /** A replacement that the operator asked for is under way, and will end it. */
  isSpokenFor: boolean;
  /** Its contract is nearly over, so its work is to be rented elsewhere. */
  isEnding: boolean;
}

/** A snapshot, digested: all that the planner's decisions go by. */
export interface PlanningInput {
  snapshot: Snapshot;
  settings: Settings;
  nowMs: number;
  usage: LimitUsage;
  /** Where it may rent. A snapshot from outside need not say, and then that is wherever its offers are. */
  markets: readonly string[];
  /** The machines that count toward capacity. */
  fleet: FleetMember[];
  /** The parked and outbid ones, unless the operator holds them. */
  stopped: FleetMember[];
  /** The offers that may be rented, best value first. */
  candidates: Rentable[];
  objections: Objection[];
  goal: Goal;
  /** What a proof usually costs. */
  usualUsd: number;
  lacksScale: boolean;
  projected: number;
  running: number;
  /** Until `scale_down_delay` has passed since the last lowering. Zero when it has. */
  stopsWaitMs: number;
}

export const isRunning = (machine: FleetMember): boolean => machine.instance.state === 'running';

export const withDefaults = (snapshot: Snapshot): Settings => ({ ...defaultSettings, ...snapshot.config });

const likelyOffers = 7;
const usualHosts = 24;

/** The median over the latest hosts that ran. The fleet's own would move with each order, and so change the next. */
function usualPrice(instances: readonly Instance[]): number | undefined {
  const prices = new Map<string, number>();
  for (const instance of instances.toReversed()) {
    const { offer, running_at, observed_rate, bench_rate } = instance;
    const rate = observed_rate ?? bench_rate;
    if (running_at !== null && rate && !prices.has(hostId(offer))) prices.set(hostId(offer), priceOf(instance) / rate);
    if (prices.size === usualHosts) break;
  }
  return medianOf([...prices.values()]);
}

/** What the first machine of a GPU model shows holds for all the others, so that one is worth a greater risk. */
function markTrials(bestFirst: readonly Candidate[]): void {
  const models = new Set<string>();
  for (const prospect of bestFirst) {
    prospect.isUntried &&= !models.has(prospect.offer.gpu_name);
    if (!prospect.isUntried) continue;
    models.add(prospect.offer.gpu_name);
    prospect.explorationBonus *= tuning.untriedModelBonus;
  }
}

/** It has stopped together with its market. It is kept in case that recovers, but its work is rented elsewhere. */
function isCutOff({ symptom, market }: Instance, { pauses }: LimitUsage): boolean {
  const hasStopped = (symptom?.kind === 'down' || symptom?.kind === 'silent') && !symptom.is_working;
  return hasStopped && pauses.some((pause) => pause.market === market);
}

export function planningInput(snapshot: Snapshot): PlanningInput {
  const settings = withDefaults(snapshot);
  const nowMs = Date.parse(snapshot.now);
  const prospects = prospector(snapshot, settings, nowMs);

  const usage = agentUsage(snapshot, settings);
  const markets = snapshot.config.markets ?? [
    ...new Set([...settings.markets, ...snapshot.offers.map(({ market }) => market)]),
  ];
  const serving = snapshot.instances.filter((instance) => isServing(instance, nowMs));
  const servingUuids = new Set(serving.map(({ uuid }) => uuid));
  const replacedUuids = new Set(serving.map(({ replaces }) => replaces));
  const memberOf = (instance: Instance): FleetMember =>
    Object.assign(prospects.ofInstance(instance), {
      instance,
      isSpokenFor: replacedUuids.has(instance.uuid),
      isEnding: prospects.isEnding(instance.offer) && !replacedUuids.has(instance.uuid),
      ...(markets.length > 1 && isCutOff(instance, usage) && { arrivalChance: 0 }),
    });
  // The two sides of a replacement are one machine's worth of capacity: the old one's, for as long as it serves.
  const fleet = serving.filter(({ replaces }) => replaces == null || !servingUuids.has(replaces)).map(memberOf);

  const { candidates, objections } = sortOffers(snapshot, prospects, usage, settings);
  markTrials([...fleet.filter((machine) => !isRunning(machine)), ...candidates]);

  const likely =
    candidates.length > 0
      ? candidates.slice(0, likelyOffers)
      : snapshot.instances.slice(-likelyOffers).map(({ offer }) => prospects.ofOffer(offer));
  const changedMs = snapshot.config_changed_at === undefined ? -Infinity : Date.parse(snapshot.config_changed_at);
  return {
    snapshot,
    settings,
    nowMs,
    usage,
    markets,
    fleet,
    stopped: snapshot.instances.filter((each) => isStopped(each.state) && !isHeld(each, nowMs)).map(memberOf),
    candidates,
    objections,
    goal: goalFor(snapshot, settings, fleet, likely, prospects.startSpan),
    usualUsd: usualPrice(snapshot.instances) ?? medianOf(likely.map(usdPerProof)) ?? 0,
    lacksScale: prospects.lacksScale,
    projected: projectedRate(fleet),
    running: projectedRate(fleet.filter(isRunning)),
    stopsWaitMs: Math.max(0, Math.min(nowMs, changedMs) + settings.scale_down_delay * 1000 - nowMs),
  };
}
