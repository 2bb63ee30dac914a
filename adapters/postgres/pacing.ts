import { sql } from 'kysely';
import type { PaceKeeper } from '../../domain/market/provider.js';
import type { Db } from './database.js';

/** Turns are taken by the database's clock, so processes on different hosts agree. */
export function sharedPace(db: Db, market: string): PaceKeeper {
  return {
    async claim(name, gapMs) {
      const endpoint = `${market} ${name}`;
      const taken = await sql`
        insert into pacing values (${endpoint}, clock_timestamp() + ${gapMs}::float8 * interval '1 ms')
        on conflict (endpoint) do update set next_at = excluded.next_at where pacing.next_at <= clock_timestamp()
        returning 1`.execute(db);
      if (taken.rows.length > 0) return 0;
      const { rows } = await sql<{ ms: number }>`
        select extract(epoch from next_at - clock_timestamp()) * 1000 as ms from pacing where endpoint = ${endpoint}
      `.execute(db);
      return Math.max(1, Math.ceil(rows[0]?.ms ?? 0));
    },
  };
}
