import { diskDphOf, type Instance, isBid } from '../instance/instance.js';
import { isPoweredOff, poweredHours } from '../instance/interruptions.js';
import { hourMs } from '../time.js';

// What bids and parking gain or lose, against a fleet that rents on demand and destroys what it does not need.

export const levers = ['bids', 'parking'] as const;
export type Lever = (typeof levers)[number];

export interface LeverFigures {
  rentals: number;
  /** For bids, their discount. For parking, the starts that it spared, less the time to resume. */
  gained_usd: number;
  /** The disks of stopped machines and, for bids, the start of each that was given up while outbid. */
  lost_usd: number;
  /** The first less the second. */
  saved_usd: number;
}

export interface Saving {
  lever: Lever;
  usd: number;
}

/** What the instance gains in each hour that it stays as it is. */
export function hourlySaving(instance: Instance): { lever: Lever | null; saving_dph: number } {
  const lever = isBid(instance) ? 'bids' : 'parking';
  if (isPoweredOff(instance)) return { lever, saving_dph: -diskDphOf(instance) };
  if (instance.bid_dph == null) return { lever: null, saving_dph: 0 };
  return { lever, saving_dph: instance.offer.dph - instance.bid_dph };
}

/** What its own start would cost on demand. */
function startUsd(instance: Instance, atMs: number): number {
  const { launched_at, running_at, offer, download_usd = 0 } = instance;
  const hours = poweredHours(instance, Date.parse(launched_at), running_at === null ? atMs : Date.parse(running_at));
  return hours * offer.dph + download_usd;
}

/** What a move gains or loses once: a start that parking has spared, or one that a lost bid has thrown away. */
export function savingOfMove(before: Instance, after: Instance): Saving | null {
  const atMs = Date.parse(after.state_since);
  if (after.state === 'killed' && isBid(after) && isPoweredOff(after)) {
    const hasDownloaded = before.running_at !== null || before.bench_rate !== null;
    return { lever: 'bids', usd: -startUsd(hasDownloaded ? after : { ...after, download_usd: 0 }, atMs) };
  }
  if (before.state !== 'resuming' || after.state !== 'running' || isBid(after)) return null;
  const resumeUsd = ((atMs - Date.parse(before.state_since)) / hourMs) * after.offer.dph;
  return { lever: 'parking', usd: startUsd(after, atMs) - resumeUsd };
}
