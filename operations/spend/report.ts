import {
  chargeReadings,
  chargesFact,
  fleetCharges,
  ledgerEntriesTouching,
  otherChargesUsd,
} from '../../adapters/postgres/spend.js';
import { spendBy, splitByRentalDay, sumSpend } from '../../domain/spend/ledger.js';
import { type Period, partWithin, readPeriod, startOfDayMs } from '../../domain/spend/period.js';
import { type SpendQuery, type SpendReport, spendGroupings } from '../../domain/spend/report.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { readCharges } from './charges.js';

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
  const records = {
    ledgerEntries: await ledgerEntriesTouching(ctx.db, period),
    charges: await fleetCharges(ctx.db, period),
    readDays: new Set(readings.keys()),
  };
  const entries = splitByRentalDay(records, period, askedAtMs);
  const groupings = query.by === undefined ? spendGroupings : [query.by];
  return {
    from: toIso(asked.fromMs),
    to: toIso(asked.toMs),
    total: sumSpend(entries),
    by: Object.fromEntries(groupings.map((grouping) => [grouping, spendBy(grouping, entries)])),
    vast: {
      read_at: [...readings.values()].at(-1) ?? null,
      problem: (await chargesFact.read(ctx.db))?.problem ?? null,
      other_usd: await otherChargesUsd(ctx.db, wholeDaysOf(period, askedAtMs)),
    },
  };
}
