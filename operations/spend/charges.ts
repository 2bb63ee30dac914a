import { chargeReadings, chargesFact, ledgerStartMs, saveCharges } from '../../adapters/postgres/spend.js';
import { oneLine } from '../../domain/format.js';
import { type Charge, ProviderError } from '../../domain/market/provider.js';
import { dayOf, type Period, startOfDayMs } from '../../domain/spend/period.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';

/** Charges have been seen three days late, so a day is read again until this long after its end. */
const settlingMs = 7 * dayMs;
/** More than the eight days that are unsettled at any time, so that older ones get their turn. */
const maxDaysAtOnce = 12;
const maxAgeMs = 400 * dayMs;

/** The starts of the period's days whose charges may still change, newest first. */
async function unsettledDays(ctx: Needs<'markets'>, period: Period, nowMs: number): Promise<number[]> {
  const readings = await chargeReadings(ctx.db, period);
  const firstMs = Math.max(period.fromMs, (await ledgerStartMs(ctx.db)) ?? nowMs, nowMs - maxAgeMs);
  const days: number[] = [];
  for (let ms = startOfDayMs(Math.min(period.toMs - 1, nowMs)); ms >= startOfDayMs(firstMs); ms -= dayMs) {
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

async function readDay(ctx: Needs<'markets'>, startMs: number): Promise<void> {
  const readAt = ctx.clock.now();
  const usdByLabel = new Map<string, number>();
  const charges = await Promise.all(ctx.markets.all.map((market) => market.charges(startMs, startMs + dayMs - 1000)));
  for (const charge of charges.flat()) {
    usdByLabel.set(charge.machine, (usdByLabel.get(charge.machine) ?? 0) + usdOnDay(charge, startMs));
  }
  await saveCharges(ctx.db, dayOf(startMs), usdByLabel, readAt);
}

/** Stores the markets' charges for the newest of the period's unsettled days. A failure at a market is recorded for the report to tell. */
export async function readCharges(ctx: Needs<'markets'>, period: Period): Promise<void> {
  const nowMs = ctx.clock.nowMs();
  let problem: string | null = null;
  try {
    for (const ms of (await unsettledDays(ctx, period, nowMs)).slice(0, maxDaysAtOnce)) await readDay(ctx, ms);
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    problem = oneLine(ctx.redact(error.message));
  }
  await chargesFact.write(ctx.db, { tried_at: toIso(nowMs), problem });
}
