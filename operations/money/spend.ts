import {
  chargeReadings,
  chargesFact,
  fleetCharges,
  otherChargesUsd,
  stretchesOnDaysOf,
} from '../../adapters/postgres/spend.js';
import { type Period, readPeriod, startOfDayMs } from '../../domain/period.js';
import { figuresOf, rentalDaysOf, spendBy } from '../../domain/spend.js';
import { type SpendQuery, type SpendReport, spendGroupings } from '../../domain/spend-report.js';
import { dayMs, isoOf } from '../../domain/time.js';
import type { Context } from '../context.js';
import { readCharges } from './charges.js';

function wholeDaysOf({ fromMs, toMs }: Period, nowMs: number): Period {
  return { fromMs: startOfDayMs(fromMs + dayMs - 1), toMs: toMs >= nowMs ? toMs : startOfDayMs(toMs) };
}

/** The ledger for a period, beside Vast's charges. Without `refresh` it reads only the database. */
export async function spendReport(ctx: Context, query: SpendQuery): Promise<SpendReport> {
  const askedAtMs = Date.now();
  const period = readPeriod(query, askedAtMs);
  if (query.refresh) await readCharges(ctx, period);

  const readings = await chargeReadings(ctx.db, period);
  const books = {
    stretches: await stretchesOnDaysOf(ctx.db, period),
    charges: await fleetCharges(ctx.db, period),
    readDays: new Set(readings.keys()),
  };
  const entries = rentalDaysOf(books, period, askedAtMs);
  const groupings = query.by === undefined ? spendGroupings : [query.by];
  return {
    from: isoOf(period.fromMs),
    to: isoOf(period.toMs),
    total: figuresOf(entries),
    by: Object.fromEntries(groupings.map((grouping) => [grouping, spendBy(grouping, entries)])),
    vast: {
      read_at: [...readings.values()].at(-1) ?? null,
      problem: (await chargesFact.read(ctx.db))?.problem ?? null,
      other_usd: await otherChargesUsd(ctx.db, wholeDaysOf(period, askedAtMs)),
    },
  };
}
