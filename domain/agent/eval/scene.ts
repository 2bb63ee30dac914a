import type { Pause } from '../../budget/pauses.js';
import type { Instance, KillCause } from '../../instance/instance.js';
import { marketNames } from '../../market/markets.js';
import type { Offer } from '../../market/offer.js';
import type { Settings } from '../../schemas/settings/index.js';
import { hourMs, minuteMs, toIso } from '../../time.js';
import type { Memory } from '../memory.js';
import { instanceNotice, type Notice } from '../notification.js';

const [market] = marketNames;

export const sceneNow = '2026-03-02T09:00:00.000Z';
export const minutesAgo = (minutes: number): string => toIso(Date.parse(sceneNow) - minutes * minuteMs);

/** A made-up moment in a fleet's life. */
export interface Scene {
  settings?: Partial<Settings>;
  instances?: Instance[];
  notices: Notice[];
  notes?: string[];
  memory?: Memory;
  pauses?: Pause[];
  /** When the target was lowered. */
  loweredAt?: string;
  /** The last lines of any machine's log. */
  log?: string[];
  /** The first offer that the model tries turns out to be taken. */
  firstOfferIsTaken?: boolean;
}

function offer(id: number, gpu_name: string, dph: number, location = 'Texas, US'): Offer {
  const share = { num_gpus: 1, gpu_ram_gb: 32, cpu_ram_gb: 512, cpu_cores: 64 };
  const link = { inet_down_mbps: 2000, usd_per_gb_down: 0.001, reliability: 0.99 };
  return { market, offer_id: 7000 + id, machine_id: 500 + id, gpu_name, dph, location, ...share, ...link };
}

export const sceneFilter = 'cpu_ram>=240 dph<=0.9';

export const sceneSettings: Partial<Settings> = {
  offer_filter: sceneFilter,
  target_proofs_hr: 240,
  max_dph: 8,
  image: 'example/prover:1',
};

export const sceneOffers: Offer[] = [
  offer(11, 'RTX 4090', 0.3, 'Oslo, NO'),
  offer(12, 'RTX 5090', 0.66),
  offer(13, 'RTX 5090', 0.68, 'Bavaria, DE'),
  offer(14, 'RTX 5090', 0.7),
  offer(15, 'RTX 5090', 0.72),
];

/** A machine of 62 proofs an hour that has run since yesterday, labelled `C.10<number>`. */
export function machine(number: number, changes: Partial<Instance> = {}): Instance {
  const runningAt = toIso(Date.parse(sceneNow) - 20 * hourMs);
  return {
    uuid: `00000000-0000-4000-8000-00000000010${number}`,
    label: `C.10${number}`,
    market,
    market_id: String(100 + number),
    state: 'running',
    offer: offer(number, 'RTX 5090', 0.2 + number / 100),
    launched_at: toIso(Date.parse(runningAt) - 1.5 * hourMs),
    state_since: runningAt,
    running_at: runningAt,
    killed_at: null,
    destroyed_at: null,
    bench_rate: 62,
    kill_reason: null,
    kill_cause: null,
    ...changes,
  };
}

/** Four machines: 248 proofs an hour for a target of 240. */
export const steadyFleet: Instance[] = [1, 2, 3, 4].map((number) => machine(number));

const ended = { state: 'killed', killed_at: sceneNow, destroyed_at: sceneNow } as const;

/** The steady fleet, just after its fourth machine has ended for this reason. */
export function lossOf(kill_cause: KillCause, kill_reason: string): Pick<Scene, 'instances' | 'notices'> {
  const lost = machine(4, { ...ended, kill_cause, kill_reason });
  return { instances: [...steadyFleet.slice(0, 3), lost], notices: [instanceNotice(lost, 'running', kill_reason)] };
}

export const loss = lossOf('disappeared', 'gone from the market');

/** What the fleet has cost today. No sum of prices and hours in the scenes gives it. */
export const spentTodayUsd = 9.37;
