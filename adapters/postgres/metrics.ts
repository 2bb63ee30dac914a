import { sql } from 'kysely';
import type { Alert } from '../../domain/alerts/alert.js';
import type { Db } from './database.js';

export type CounterName = `${string}_errors` | 'llm_requests' | 'llm_seconds' | 'llm_tokens';

export interface Count {
  name: CounterName;
  kind: string;
  value: number;
}

/** Counters are stored because workers do the counting, and any API process may be the one that is scraped. */
export async function addCounts(db: Db, counts: Count[]): Promise<void> {
  const rows = counts.map(({ name, kind, value }) => sql`(${name}, ${kind}, ${value})`);
  await sql`
    insert into counters values ${sql.join(rows)}
    on conflict (name, kind) do update set value = counters.value + excluded.value`.execute(db);
}

export async function readCounts(db: Db): Promise<Count[]> {
  return (await sql<Count>`select name, kind, value from counters`.execute(db)).rows;
}

export async function countOpenAlerts(db: Db): Promise<Record<Alert['severity'], number>> {
  const { rows } = await sql<{ severity: Alert['severity']; count: number }>`
    select severity, count(*) from alerts where resolved_at is null group by severity`.execute(db);
  return { info: 0, warning: 0, critical: 0, ...Object.fromEntries(rows.map((row) => [row.severity, row.count])) };
}

export interface StageSeconds {
  stage: string;
  median: number;
  p90: number;
  longest: number;
}

/** How long machines stayed in each state that they have left since `since`. */
export async function stageSeconds(db: Db, since: string): Promise<StageSeconds[]> {
  const { rows } = await sql<StageSeconds>`
    with stays as (
      select from_state as stage, at, extract(epoch from at - lag(at) over (partition by uuid order by id))::float8 as seconds
      from events
      where from_state is distinct from to_state
        and uuid = any(array(select uuid from instances where destroyed_at is null or destroyed_at >= ${since}))
    )
    select stage, max(seconds) as longest,
      percentile_cont(0.5) within group (order by seconds) as median,
      percentile_cont(0.9) within group (order by seconds) as p90
    from stays where at >= ${since} and seconds is not null group by stage`.execute(db);
  return rows;
}
