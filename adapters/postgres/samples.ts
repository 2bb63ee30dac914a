import { sql } from 'kysely';
import type { Mark, Sample } from '../../domain/views/page-data.js';
import type { Db } from './database.js';

export interface SampleTables {
  samples: Sample;
}

export async function lastSample(db: Db): Promise<Sample | null> {
  return (await db.selectFrom('samples').selectAll().orderBy('at', 'desc').limit(1).executeTakeFirst()) ?? null;
}

export async function firstSampleAt(db: Db): Promise<string | null> {
  return (await db.selectFrom('samples').select('at').orderBy('at').limit(1).executeTakeFirst())?.at ?? null;
}

export async function insertSample(db: Db, sample: Sample): Promise<void> {
  await db
    .insertInto('samples')
    .values(sample)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Drops the samples before `dropBefore`, and of those before `thinBefore` keeps the first in each step. */
export async function pruneSamples(db: Db, dropBefore: string, thinBefore: string, stepSeconds: number): Promise<void> {
  await db.deleteFrom('samples').where('at', '<', dropBefore).execute();
  await sql`
    delete from samples where at < ${thinBefore} and at not in (
      select min(at) from samples where at < ${thinBefore} group by floor(extract(epoch from at) / ${stepSeconds}::int)
    )`.execute(db);
}

/** The last sample of each step, so that a chart ends on the figures that the cards show. */
export async function samplesSince(db: Db, from: string, stepSeconds: number): Promise<Sample[]> {
  const { rows } = await sql<Sample>`
    select * from samples where at in (
      select max(at) from samples where at >= ${from} group by floor(extract(epoch from at) / ${stepSeconds}::int)
    ) order by at`.execute(db);
  return rows;
}

export async function marksSince(db: Db, from: string, stepSeconds: number): Promise<Mark[]> {
  const { rows } = await sql<Mark>`
    select min(at) as at, kind, count(*) as count, left((array_agg(text order by at))[1], 200) as text
    from (
      select launched_at as at, 'launch' as kind,
        concat('Launched ', label, ', ', offer->>'num_gpus', 'x ', offer->>'gpu_name') as text
      from instances where launched_at >= ${from} and market_id is not null
      union all
      select killed_at, 'kill', concat('Killed ', label, ': ', kill_reason)
      from instances where killed_at >= ${from} and market_id is not null
      union all
      select at, 'setting', substr(text, strpos(text, '] ') + 2)
      from notifications where at >= ${from} and subject->>'kind' = 'config'
    ) events
    group by kind, floor(extract(epoch from at) / ${stepSeconds}::int)
    order by 1, 2`.execute(db);
  return rows;
}
