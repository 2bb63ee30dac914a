import type { Offer } from '../../domain/market/offer.js';
import type { MarketLaws } from './laws.js';
import { Random } from './random.js';

export const startingStates = ['loading', 'registered', 'params_done', 'bench_done'] as const;
export type StartingState = (typeof startingStates)[number];

/** What will become of one rental. The market never shows it. */
export interface Fate {
  /** Proofs an hour in production. */
  rate: number;
  /** What its benchmark reports. */
  benchRate: number;
  /** The time that it spends in each state, at real-life speed. */
  seconds: Record<StartingState, number>;
  /** In this state it hangs for ever, or vanishes from the market when the state's time is up. */
  failure: { kind: 'hangs' | 'vanishes'; state: StartingState } | null;
  /** From `running` until it vanishes. */
  lifetimeSeconds: number;
}

const dudFailureChance = 0.85;

/** Like the smallest of the limits, but one that is nearly as small takes its toll too. */
const bottleneck = (limits: number[]): number => limits.reduce((sum, limit) => sum + limit ** -4, 0) ** -0.25;

/** Each rental of stock lands on a host of its own. */
const hostOf = ({ machine_id, offer_id }: Offer, attempt: number): string =>
  String(machine_id ?? `${offer_id}/${attempt}`);

/** What the offer delivers when its start goes well. A GPU that the laws do not list is judged by its memory. */
export function trueRate(seed: number, offer: Offer, laws: MarketLaws, attempt = 0): number {
  const listed = laws.gpus.find((gpu) => gpu.name === offer.gpu_name)?.rate ?? 20 * Math.sqrt(offer.gpu_ram_gb + 1);
  const gpuRate = new Random(seed, 'gpu', offer.gpu_name).around(listed, laws.gpuSpread);
  const hardwareRate = bottleneck([
    gpuRate * offer.num_gpus ** laws.gpuScaling,
    Math.max(1, laws.ratePerGb * (offer.cpu_ram_gb - laws.idleRamGb)),
    Math.max(1, laws.ratePerCore * offer.cpu_cores),
  ]);
  return new Random(seed, 'speed', hostOf(offer, attempt)).around(hardwareRate, laws.hostSpread);
}

/** How many times as often as a host of reliability 0.99 this one lets a renter down. */
const frailty = (offer: Offer): number => Math.sqrt(Math.max(0.001, 1 - offer.reliability) / 0.01);

function drawFault(
  seed: number,
  offer: Offer,
  host: string,
  random: Random,
  laws: MarketLaws,
): Fate['failure'] | 'crawls' {
  const isDud = new Random(seed, 'dud', host).chance(laws.dudShare * Math.sqrt(frailty(offer)));
  if (!random.chance(isDud ? dudFailureChance : laws.mishapChance)) return null;
  return random.pick<Fate['failure'] | 'crawls'>([
    'crawls',
    'crawls',
    { kind: 'hangs', state: 'loading' },
    { kind: 'hangs', state: 'loading' },
    { kind: 'hangs', state: 'registered' },
    { kind: 'hangs', state: 'params_done' },
    { kind: 'vanishes', state: random.pick(startingStates) },
  ]);
}

/** `attempt` counts the earlier rentals of the offer's host or stock, so that every policy meets the same luck there. */
export function drawFate(seed: number, offer: Offer, attempt: number, paramsGb: number, laws: MarketLaws): Fate {
  const random = new Random(seed, 'fate', hostOf(offer, attempt), attempt);
  const fault = drawFault(seed, offer, hostOf(offer, attempt), random, laws);
  const slowdown = random.between(0.05, 0.25);
  const rate = trueRate(seed, offer, laws, attempt) * (fault === 'crawls' ? slowdown : 1);
  const linkShare = Math.min(1, new Random(seed, 'link', hostOf(offer, attempt)).around(laws.linkShare, 0.2));
  return {
    rate,
    benchRate: Math.round(random.around(rate, laws.benchSpread) * 10) / 10,
    seconds: {
      loading: random.around(laws.loadSeconds, 0.5),
      registered: random.around((paramsGb * 8000) / (Math.max(1, offer.inet_down_mbps) * linkShare), 0.1),
      params_done: random.around(laws.benchSeconds, 0.15),
      bench_done: random.around(laws.startSeconds, 0.3),
    },
    failure: fault === 'crawls' ? null : fault,
    lifetimeSeconds: random.exponential((laws.lifetimeHours * 3600) / frailty(offer)),
  };
}

/** Who else wants a rental's GPUs: a rival who outbids it, or a tenant who takes them while it is parked. */
export type Intruder = 'rival' | 'tenant';

/** The seconds until the next intruder comes, and those that it stays. Each call draws the next spell. */
export type Spells = (intruder: Intruder) => { after: number; stays: number };

export function drawSpells(seed: number, offer: Offer, attempt: number, laws: MarketLaws): Spells {
  const host = hostOf(offer, attempt);
  const calm = new Random(seed, 'calm', host).around(1, laws.bidSpread);
  const means = { rival: [calm * laws.bidHours, laws.rivalHours], tenant: [laws.freeHours, laws.tenantHours] } as const;
  const random = new Random(seed, 'spells', host, attempt);
  return (intruder) => {
    const [after, stays] = means[intruder];
    return { after: random.exponential(after * 3600), stays: random.exponential(stays * 3600) };
  };
}
