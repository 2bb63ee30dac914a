import { fact } from '../../adapters/postgres/facts.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { pricesFact } from '../../adapters/postgres/spend.js';
import { priceOn } from '../../domain/spend/earnings.js';
import { describeLoss, isLoss, isLossCertain } from '../../domain/spend/loss.js';
import { startOfDayMs } from '../../domain/spend/period.js';
import type { SpendRow } from '../../domain/spend/report.js';
import { dayMs, hourMs } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { demandFact } from '../demand/current.js';
import { lastTwoDays, readPrices } from './earnings.js';

/** The counting of tasks that the last check saw, and the last day that had an alert. */
const checkFact = fact<{ counted_ms: number; alerted_day: string }>('loss_check');

/** A day whose counting broke off longer than this before its end may lack tasks. */
const longestGapMs = hourMs;

/** Records today's price, and alerts once for a day that loses money: when that is certain, or else at its end. */
export async function watchEarnings(ctx: Needs<'fleet' | 'webhook'>): Promise<void> {
  const settings = await readSettings(ctx.db);
  const { revenue_per_proof: price, unit } = settings;
  if (price === null) return;
  const prices = await readPrices(ctx, settings);
  await pricesFact.write(ctx.db, prices);

  const [counting, last] = [await demandFact.read(ctx.db), await checkFact.read(ctx.db)];
  const nowMs = ctx.clock.nowMs();
  const midnightMs = startOfDayMs(nowMs);
  if (counting === null || counting.demand.stale || nowMs > counting.fresh_until_ms) return;
  if (counting.tried_ms < midnightMs || counting.tried_ms === last?.counted_ms) return;

  let alerted_day = last?.alerted_day ?? '';
  async function judge(row: SpendRow, isLost: boolean, isOver: boolean): Promise<void> {
    const key = `loss:${row.key}`;
    if (row.key === alerted_day && (row.margin_usd ?? -1) >= 0) await resolveAlert(ctx, key);
    if (!isLost || row.key <= alerted_day) return;
    const message = describeLoss(row.key, row, priceOn(prices, row.key), unit, isOver);
    await raiseAlert(ctx, { key, severity: 'warning', message, expiresInMs: dayMs });
    alerted_day = row.key;
  }

  const { today, yesterday } = await lastTwoDays(ctx, prices, nowMs);
  const gapMs = midnightMs - (last?.counted_ms ?? 0);
  if (yesterday && gapMs > 0 && gapMs <= longestGapMs) await judge(yesterday, isLoss(yesterday), true);
  if (today) {
    const outlook = { price, patienceMs: settings.shortfall_patience * 1000, nowMs };
    await judge(today, isLossCertain(today, await billingInstances(ctx.db), outlook), false);
  }
  await checkFact.write(ctx.db, { counted_ms: counting.tried_ms, alerted_day });
}
