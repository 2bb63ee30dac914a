import { setImmediate } from 'node:timers/promises';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { chargeReadings, chargesFact, leverFigures, otherChargesUsd } from '../../adapters/postgres/spend.js';
import type { Provider } from '../../domain/market/provider.js';
import { type Period, partWithin, readPeriod, startOfDayMs } from '../../domain/spend/period.js';
import { type MarketCharges, type SpendQuery, type SpendReport, spendGroupings } from '../../domain/spend/report.js';
import { SpendSums } from '../../domain/spend/sums.js';
import { dayMs, toIso } from '../../domain/time.js';
import { releasedMarket } from '../../domain/views/released.js';
import type { Needs } from '../context.js';
import { readCharges } from './charges.js';
import { readPrices } from './earnings.js';
import { addLedger } from './sums.js';

function wholeDaysOf({ fromMs, toMs }: Period, nowMs: number): Period {
  return { fromMs: startOfDayMs(fromMs + dayMs - 1), toMs: toMs >= nowMs ? toMs : startOfDayMs(toMs) };
}

async function chargesOf(ctx: Needs, { name, words }: Provider, period: Period, nowMs: number): Promise<MarketCharges> {
  return {
    name,
    title: words.title,
    read_at: [...(await chargeReadings(ctx.db, name, period)).values()].at(-1) ?? null,
    problem: (await chargesFact(name).read(ctx.db))?.problem ?? null,
    other_usd: await otherChargesUsd(ctx.db, name, wholeDaysOf(period, nowMs)),
  };
}

/** The ledger for a period, beside the markets' charges. Without `refresh` it reads only the database. */
export async function spendReport(ctx: Needs<'markets'>, query: SpendQuery): Promise<SpendReport> {
  const askedAtMs = ctx.clock.nowMs();
  const asked = readPeriod(query, askedAtMs);
  // Postgres does not take every date that can be asked for. Tomorrow is included for a host whose clock is ahead.
  const period = partWithin(asked, { fromMs: 0, toMs: startOfDayMs(askedAtMs) + 2 * dayMs });
  if (query.refresh) await readCharges(ctx, period);

  const readDays = new Map<string, Set<string>>();
  for (const { name } of ctx.markets.known)
    readDays.set(name, new Set((await chargeReadings(ctx.db, name, period)).keys()));
  const groupings = query.by === undefined ? spendGroupings : [query.by];
  const settings = await readSettings(ctx.db);
  const sums = new SpendSums(groupings, await readPrices(ctx, settings));
  await addLedger(ctx.db, sums, period, askedAtMs, readDays);
  const by: SpendReport['by'] = {};
  const omitted: SpendReport['omitted'] = {};
  for (const grouping of groupings) {
    await setImmediate();
    by[grouping] = sums.rows(grouping, query.limit);
    omitted[grouping] = sums.count(grouping) - by[grouping].length;
  }
  const total = sums.total();
  const renting = ctx.markets.renting(settings);
  const shown = ctx.markets.known.filter((market) => renting.includes(market) || total.markets?.[market.name]);
  const markets = await Promise.all(shown.map((market) => chargesOf(ctx, market, period, askedAtMs)));
  const { read_at = null, problem = null, other_usd = 0 } = markets.find(({ name }) => name === releasedMarket) ?? {};
  return {
    from: toIso(asked.fromMs),
    to: toIso(asked.toMs),
    total,
    ...(settings.revenue_per_proof !== null && { revenue_per_proof: settings.revenue_per_proof }),
    by,
    ...(query.limit !== undefined && { omitted }),
    savings: await leverFigures(ctx.db, { ...period, toMs: Math.min(period.toMs, askedAtMs) }),
    markets,
    vast: { read_at, problem, other_usd },
  };
}
