import { formatDph } from '../format.js';
import type { Instance } from '../instance/instance.js';
import { isRentedOn, marketTitle } from '../market/markets.js';
import type { Terms } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { type Breach, findBreachBy, findBreaches, type LimitKey } from './limits.js';
import { freezeOn, type Launcher, type Pause, pauseFor, remedyFor } from './pauses.js';
import { afterKeeping, afterLaunch, afterUnpark, keepingUsage, type LimitUsage, stayingUsage } from './usage.js';

export interface Refusal {
  limit: 'pause' | LimitKey;
  /** What is wrong, to follow "Cannot launch offer 1: ". */
  reason: string;
  /** What the operator can do about it. */
  remedy: string;
}

function overLimit({ limit, used }: Pick<Breach, 'limit' | 'used'>, reason: string): Refusal {
  return { limit, reason, remedy: `Raise it with: drover config set ${limit}=${Math.ceil(used)}` };
}

function paused(pause: Pause, { markets }: Settings): Refusal {
  const until = pause.until === null ? '' : ` until ${pause.until}`;
  const where = pause.market === undefined || markets.length < 2 ? '' : ` on ${marketTitle(pause.market)}`;
  return { limit: 'pause', reason: `drover is paused${where}${until} (${pause.reason})`, remedy: remedyFor(pause) };
}

function refuseSpending(
  usage: LimitUsage,
  after: LimitUsage,
  terms: Terms,
  settings: Settings,
  launcher: Launcher,
): Refusal | null {
  const pause = pauseFor(usage.pauses, launcher, terms.market);
  if (pause !== null) return paused(pause, settings);
  // An offer that claims to be free is still a rental, which a budget of 0 forbids.
  if (settings.max_dph === 0 && terms.dph === 0) return overLimit({ limit: 'max_dph', used: 1 }, 'max_dph is 0');
  const breach = findBreachBy(usage, after, settings);
  const fleet = usage.includesReserve ? 'the fleet, with the room that is kept for the rollout,' : 'the fleet';
  return breach ? overLimit(breach, `${formatDph(terms.dph)} would bring ${fleet} to ${breach.text}`) : null;
}

/** The one rule for spending money. Null means that the launch may go. */
export const refuseLaunch = (usage: LimitUsage, terms: Terms, settings: Settings, launcher: Launcher): Refusal | null =>
  refuseSpending(usage, afterLaunch(usage, terms, settings), terms, settings, launcher);

/** The same rule for starting a parked machine, which is no new rental. */
export const refuseUnpark = (
  usage: LimitUsage,
  instance: Instance,
  settings: Settings,
  launcher: Launcher,
): Refusal | null => refuseSpending(usage, afterUnpark(usage, instance), instance.offer, settings, launcher);

export function refusePark(usage: LimitUsage, settings: Settings): Refusal | null {
  const breach = findBreachBy(usage, { ...usage, parked: usage.parked + 1 }, settings);
  return breach ? overLimit(breach, `it would make ${breach.text}`) : null;
}

/**
 * A create can wait minutes for its turn, and a pause or a lowered limit in that time still stops it. `rented` are the
 * billing instances whose create has been sent. Null means that the create may go.
 */
export function refuseLateCreate(
  rented: readonly Instance[],
  pauses: readonly Pause[],
  { launcher, instance }: { launcher: Launcher; instance: Instance },
  settings: Settings,
  nowMs: number,
): string | null {
  const { market } = instance;
  if (!isRentedOn(settings, market)) return `${market} was taken off the setting markets`;
  const pause = pauseFor(pauses, launcher, market);
  if (pause !== null) return `launching is paused (${pause.reason})`;
  // As at admission, a machine that is leaving takes its price and its place, but its download is behind it.
  const { addedDownloadUsd } = stayingUsage(rented, settings, nowMs);
  const before = { ...keepingUsage(rented, settings, nowMs), addedDownloadUsd };
  const breach = findBreachBy(before, afterKeeping(before, instance, settings, nowMs), settings);
  return breach ? `it no longer fits ${breach.limit}` : null;
}

/**
 * The rule for the agent's stops. A stop is short when it leaves less than the goal: in running capacity when the
 * machine is running, in projected capacity otherwise.
 */
export function refuseStop(usage: LimitUsage, isShort: boolean, settings: Settings, market: string): Refusal | null {
  const pause = freezeOn(usage.pauses, market);
  if (pause !== null) return paused(pause, settings);
  const after = { ...usage, shortStopsLastHour: usage.shortStopsLastHour + 1 };
  const [breach] = isShort ? findBreaches(after, settings, 'refuse_stop') : [];
  return breach ? overLimit(breach, `it would leave less than the goal, and make ${breach.text}`) : null;
}

/** The benchmark that a machine at this price must reach. */
export function passMark(dph: number, settings: Settings): number {
  return Math.max(settings.min_rate, settings.max_usd_per_proof === null ? 0 : dph / settings.max_usd_per_proof);
}
