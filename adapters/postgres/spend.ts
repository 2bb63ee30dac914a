import { type RawBuilder, sql } from 'kysely';
import type { PriceChange } from '../../domain/spend/earnings.js';
import type { DayCharge, LedgerEntry } from '../../domain/spend/ledger.js';
import { dayOf, type Period, startOfDayMs } from '../../domain/spend/period.js';
import type { Lever, LeverFigures } from '../../domain/spend/savings.js';
import { dayMs, toIso } from '../../domain/time.js';
import { type Db, json } from './database.js';
import { fact, marketFact } from './facts.js';

/** The last attempt to read a market's charges, and why it failed. */
export const chargesFact = marketFact<{ tried_at: string; problem: string | null }>('charges');

/** Each `revenue_per_proof` that has been set, oldest first. */
export const pricesFact = fact<PriceChange[]>('revenue_prices');

const daysOf = ({ fromMs, toMs }: Period): [string, string] => [dayOf(fromMs), dayOf(toMs - 1)];

function touchesDaysOf({ fromMs, toMs }: Period): RawBuilder<boolean> {
  const [from, to] = [startOfDayMs(fromMs), startOfDayMs(toMs - 1) + dayMs].map(toIso);
  return sql`(ended_at is null or ended_at >= ${from}) and started_at < ${to}`;
}

/** The rentals with an entry or a charge on the period's days. One text, because many rows are slow to send. */
export async function labelsWithSpend(db: Db, period: Period): Promise<string[]> {
  const [first, last] = daysOf(period);
  const { rows } = await sql<{ labels: string[] | null }>`
    select json_agg(label) as labels from (
      select label from ledger where ${touchesDaysOf(period)}
      union all select label from charges where day between ${first} and ${last}
    ) as spent`.execute(db);
  return [...new Set(rows[0]?.labels)];
}

export async function ledgerEntriesTouching(db: Db, period: Period, labels: readonly string[]): Promise<LedgerEntry[]> {
  const { rows } = await sql<LedgerEntry>`
    select label, host, gpu_name, num_gpus, started_at, ended_at, gpu_dph, disk_dph, download_usd,
      downloaded_at, ran, proofs, proofs_by_day,
      not ran and uuid not in (select uuid from ledger where ended_at is null) as wasted
    from ledger where label = any(${labels}::text[]) and ${touchesDaysOf(period)} order by id`.execute(db);
  return rows;
}

/** From a market's first rental to the end of its last, which is infinite while one goes on. Null without any. */
export async function ledgerSpan(db: Db, market: string): Promise<Period | null> {
  const { rows } = await sql<{ first: string | null; last: string | null }>`
    select min(started_at) as first, case when bool_and(ended_at is not null) then max(ended_at) end as last
    from ledger where market = ${market}`.execute(db);
  const { first, last } = rows[0] ?? {};
  return first ? { fromMs: Date.parse(first), toMs: last ? Date.parse(last) : Number.POSITIVE_INFINITY } : null;
}

/** When each day's charges were last read, by day, oldest first. */
export async function chargeReadings(db: Db, market: string, period: Period): Promise<Map<string, string>> {
  const [first, last] = daysOf(period);
  const { rows } = await sql<{ day: string; read_at: string }>`
    select day, read_at from charge_days
    where market = ${market} and day between ${first} and ${last} order by day`.execute(db);
  return new Map(rows.map((row) => [row.day, row.read_at]));
}

/** The charges for those of these machines that the ledger has. */
export async function fleetCharges(db: Db, period: Period, labels: readonly string[]): Promise<DayCharge[]> {
  const [first, last] = daysOf(period);
  const { rows } = await sql<DayCharge>`
    select distinct on (day, label) day, label, usd, host, gpu_name, num_gpus from charges join ledger using (label)
    where charges.label = any(${labels}::text[]) and ledger.label = any(${labels}::text[]) and day between ${first} and ${last}
    order by day, label`.execute(db);
  return rows;
}

/** What the account's other machines were charged. */
export async function otherChargesUsd(db: Db, market: string, period: Period): Promise<number> {
  const [first, last] = daysOf(period);
  const { rows } = await sql<{ usd: number }>`
    select coalesce(sum(usd), 0) as usd from charges
    where market = ${market} and day between ${first} and ${last}
      and not exists (select from ledger where ledger.label = charges.label)
  `.execute(db);
  return rows[0]?.usd ?? 0;
}

/** A charge that a later reading leaves out is kept: an empty answer is no refund. */
export async function saveCharges(
  db: Db,
  market: string,
  day: string,
  usdByLabel: Map<string, number>,
  readAt: string,
): Promise<void> {
  await sql`
    with reading as (
      insert into charge_days (market, day, read_at) values (${market}, ${day}, ${readAt})
      on conflict (market, day) do update set read_at = excluded.read_at where charge_days.read_at <= excluded.read_at
      returning market, day
    )
    insert into charges (market, day, label, usd)
    select market, day, key, value::float8 from reading, jsonb_each_text(${json(Object.fromEntries(usdByLabel))}::jsonb)
    on conflict (day, label) do update set usd = excluded.usd`.execute(db);
}

/** The summed price of the machines that are known to exist. */
export async function billingDph(db: Db, market: string): Promise<number> {
  const { rows } = await sql<{ dph: number }>`
    select coalesce(sum(gpu_dph + disk_dph), 0) as dph from ledger
    where ended_at is null and market = ${market}`.execute(db);
  return rows[0]?.dph ?? 0;
}

/** What bids and parking gained and lost in the period. A gain or loss that comes once counts when its entry began. */
export async function leverFigures(db: Db, { fromMs, toMs }: Period): Promise<Partial<Record<Lever, LeverFigures>>> {
  const [from, to] = [toIso(fromMs), toIso(Math.max(fromMs, toMs))];
  const { rows } = await sql<LeverFigures & { lever: Lever }>`
    select lever, count(distinct uuid)::int as rentals, sum(greatest(usd, 0)) as gained_usd,
      sum(greatest(-usd, 0)) as lost_usd, sum(usd) as saved_usd
    from ledger, unnest(array[
      saving_dph * extract(epoch from least(ended_at, ${to}) - greatest(started_at, ${from}))::float8 / 3600,
      case when started_at >= ${from} then saving_usd else 0 end
    ]) as usd
    where lever is not null and started_at < ${to} and (ended_at is null or ended_at > ${from})
    group by lever`.execute(db);
  return Object.fromEntries(rows.map(({ lever, ...figures }) => [lever, figures]));
}
