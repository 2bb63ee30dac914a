import { pricesFact } from '../../adapters/postgres/spend.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { type PriceChange, withPrice } from '../../domain/spend/earnings.js';
import { dayOf, startOfDayMs } from '../../domain/spend/period.js';
import type { SpendRow } from '../../domain/spend/report.js';
import { SpendSums } from '../../domain/spend/sums.js';
import { dayMs } from '../../domain/time.js';
import type { DayEarnings, Overview } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { addLedger } from './sums.js';

/** The recorded prices, with the setting as today's. None while it is not set. */
export async function readPrices(ctx: Needs, { revenue_per_proof: usd }: Settings): Promise<PriceChange[]> {
  if (usd === null) return [];
  return withPrice((await pricesFact.read(ctx.db)) ?? [], { day: dayOf(ctx.clock.nowMs()), usd });
}

/** Each is undefined if nothing was spent on it. */
export async function lastTwoDays(
  ctx: Needs,
  prices: readonly PriceChange[],
  nowMs: number,
): Promise<Record<'today' | 'yesterday', SpendRow | undefined>> {
  const period = { fromMs: startOfDayMs(nowMs) - dayMs, toMs: startOfDayMs(nowMs) + dayMs };
  const rows = (await addLedger(ctx.db, new SpendSums(['day'], prices), period, nowMs)).rows('day');
  const on = (ms: number): SpendRow | undefined => rows.find(({ key }) => key === dayOf(ms));
  return { today: on(nowMs), yesterday: on(nowMs - dayMs) };
}

function dayEarnings(row: SpendRow | undefined): DayEarnings | null {
  if (row === undefined) return null;
  const {
    key: day,
    usd,
    proofs,
    revenue_usd = null,
    margin_usd = null,
    break_even_usd = null,
    uncounted_usd = 0,
  } = row;
  return { day, usd, proofs, revenue_usd, margin_usd, break_even_usd, uncounted_usd };
}

export async function earningsOverview(ctx: Needs, settings: Settings): Promise<Pick<Overview, 'earnings'>> {
  const { revenue_per_proof } = settings;
  if (revenue_per_proof === null) return {};
  const { today, yesterday } = await lastTwoDays(ctx, await readPrices(ctx, settings), ctx.clock.nowMs());
  return { earnings: { revenue_per_proof, today: dayEarnings(today), yesterday: dayEarnings(yesterday) } };
}
