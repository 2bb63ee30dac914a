import { setImmediate } from 'node:timers/promises';
import {
  chargeReadings,
  chargesFact,
  fleetCharges,
  labelsWithSpend,
  ledgerEntriesTouching,
  otherChargesUsd,
} from '../../adapters/postgres/spend.js';
import { splitByRentalDay } from '../../domain/spend/ledger.js';
import { type Period, partWithin, readPeriod, startOfDayMs } from '../../domain/spend/period.js';
import { type SpendQuery, type SpendReport, spendGroupings } from '../../domain/spend/report.js';
import { SpendSums } from '../../domain/spend/sums.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { readCharges } from './charges.js';

/** The ledger is read and summed in parts, so that neither the database nor this process keeps a machine waiting. */
const rentalsAtOnce = 250;

function wholeDaysOf({ fromMs, toMs }: Period, nowMs: number): Period {
  return { fromMs: startOfDayMs(fromMs + dayMs - 1), toMs: toMs >= nowMs ? toMs : startOfDayMs(toMs) };
}

/** The ledger for a period, beside the markets' charges. Without `refresh` it reads only the database. */
export async function spendReport(ctx: Needs<'markets'>, query: SpendQuery): Promise<SpendReport> {
  const askedAtMs = ctx.clock.nowMs();
  const asked = readPeriod(query, askedAtMs);
  // Postgres does not take every date that can be asked for. Tomorrow is included for a host whose clock is ahead.
  const period = partWithin(asked, { fromMs: 0, toMs: startOfDayMs(askedAtMs) + 2 * dayMs });
  if (query.refresh) await readCharges(ctx, period);

  const readings = await chargeReadings(ctx.db, period);
  const readDays = new Set(readings.keys());
  const groupings = query.by === undefined ? spendGroupings : [query.by];
  const sums = new SpendSums(groupings);
  const labels = await labelsWithSpend(ctx.db, period);
  for (let start = 0; start < labels.length; start += rentalsAtOnce) {
    const part = labels.slice(start, start + rentalsAtOnce);
    const ledgerEntries = await ledgerEntriesTouching(ctx.db, period, part);
    const charges = await fleetCharges(ctx.db, period, part);
    sums.add(splitByRentalDay({ ledgerEntries, charges, readDays }, period, askedAtMs));
  }
  const by: SpendReport['by'] = {};
  const omitted: SpendReport['omitted'] = {};
  for (const grouping of groupings) {
    await setImmediate();
    by[grouping] = sums.rows(grouping, query.limit);
    omitted[grouping] = sums.count(grouping) - by[grouping].length;
  }
  return {
    from: toIso(asked.fromMs),
    to: toIso(asked.toMs),
    total: sums.total(),
    by,
    ...(query.limit !== undefined && { omitted }),
    vast: {
      read_at: [...readings.values()].at(-1) ?? null,
      problem: (await chargesFact.read(ctx.db))?.problem ?? null,
      other_usd: await otherChargesUsd(ctx.db, wholeDaysOf(period, askedAtMs)),
    },
  };
}
