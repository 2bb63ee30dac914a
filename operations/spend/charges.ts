import { readSettings } from '../../adapters/postgres/fleet.js';
import { chargeReadings, chargesFact, ledgerSpan, saveCharges } from '../../adapters/postgres/spend.js';
import { oneLine } from '../../domain/format.js';
import { type Charge, type Provider, ProviderError } from '../../domain/market/provider.js';
import { dayOf, type Period, startOfDayMs } from '../../domain/spend/period.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';

/** Charges have been seen three days late, so a day is read again until this long after its end. */
const settlingMs = 7 * dayMs;
/** More than the eight days that are unsettled at any time, so that older ones get their turn. */
const maxDaysAtOnce = 12;
const maxAgeMs = 400 * dayMs;

/**
 * The starts of the period's days whose charges may still change, newest first. A market that is not rented on is
 * asked only about the days of its rentals.
 */
async function unsettledDays(
  ctx: Needs<'markets'>,
  market: Provider,
  period: Period,
  nowMs: number,
): Promise<number[]> {
  const span = await ledgerSpan(ctx.db, market.name);
  const isRentedOn = ctx.markets.renting(await readSettings(ctx.db)).includes(market);
  const endMs = isRentedOn ? nowMs : span?.toMs;
  if (endMs === undefined) return [];
  const readings = await chargeReadings(ctx.db, market.name, period);
  const firstMs = Math.max(period.fromMs, span?.fromMs ?? nowMs, nowMs - maxAgeMs);
  const days: number[] = [];
  for (let ms = startOfDayMs(Math.min(period.toMs - 1, endMs, nowMs)); ms >= startOfDayMs(firstMs); ms -= dayMs) {
    const readAt = readings.get(dayOf(ms));
    if (readAt === undefined || Date.parse(readAt) < ms + dayMs + settlingMs) days.push(ms);
  }
  return days;
}

/** A charge that says it reaches beyond the day asked for counts in proportion. */
function usdOnDay({ usd, startMs, endMs }: Charge, dayStartMs: number): number {
  if (endMs <= startMs) return usd;
  const insideMs = Math.min(endMs, dayStartMs + dayMs) - Math.max(startMs, dayStartMs);
  return (usd * Math.max(0, insideMs)) / (endMs - startMs);
}

async function readDay(ctx: Needs<'markets'>, market: Provider, startMs: number): Promise<void> {
  const readAt = ctx.clock.now();
  const usdByLabel = new Map<string, number>();
  for (const charge of await market.charges(startMs, startMs + dayMs - 1000)) {
    usdByLabel.set(charge.machine, (usdByLabel.get(charge.machine) ?? 0) + usdOnDay(charge, startMs));
  }
  await saveCharges(ctx.db, market.name, dayOf(startMs), usdByLabel, readAt);
}

async function readMarket(ctx: Needs<'markets'>, market: Provider, period: Period): Promise<void> {
  const nowMs = ctx.clock.nowMs();
  let problem: string | null = null;
  try {
    const days = await unsettledDays(ctx, market, period, nowMs);
    for (const ms of days.slice(0, maxDaysAtOnce)) await readDay(ctx, market, ms);
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    problem = oneLine(ctx.redact(error.message));
  }
  await chargesFact(market.name).write(ctx.db, { tried_at: toIso(nowMs), problem });
}

/** Stores each market's charges for the newest of the period's unsettled days. A failure is recorded for the report. */
export async function readCharges(ctx: Needs<'markets'>, period: Period, markets = ctx.markets.all): Promise<void> {
  await Promise.all(markets.map((market) => readMarket(ctx, market, period)));
}
