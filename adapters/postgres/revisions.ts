import { sql } from 'kysely';
import { type Topic, topics } from '../../domain/views/page-data.js';
import type { Db } from './database.js';

// Postgres stamps each version of a row with its transaction, in `xmin`. So a count and a sum of stamps change with
// any insert, update or delete, by any process, and no writer has to announce anything or wait for a shared counter.
const versionsOf = (rows: string): string => `(select count(*) || '.' || sum(xmin::text::bigint) from ${rows})`;

/** For a table that only grows at its end. */
const lastOf = (table: string, column = 'id'): string => `(select max(${column}) from ${table})`;

/** Each reads an index or a small set of rows, however long the fleet's history. */
const parts: Record<Topic, string[]> = {
  instances: [
    versionsOf('instances where destroyed_at is null'),
    versionsOf('machines where uuid in (select uuid from instances where destroyed_at is null)'),
    lastOf('events'),
  ],
  settings: [versionsOf('fleet')],
  status: [versionsOf('alerts where resolved_at is null'), lastOf('alerts'), versionsOf('pauses'), versionsOf('facts')],
  agent: [
    versionsOf('agent_state'),
    versionsOf('agent_runs where run = (select max(run) from agent_runs)'),
    lastOf('agent_steps'),
    versionsOf('notifications where consumed_by_run is null'),
    versionsOf('agent_notes'),
    versionsOf('(select xmin from agent_approvals order by id desc limit 200) recent'),
  ],
  offers: [versionsOf('searches'), versionsOf('refused_offers'), versionsOf('bad_hosts')],
  samples: [lastOf('samples', 'at')],
  log: [lastOf('own_log'), lastOf('audit')],
};

const query = sql.raw<Record<Topic, string>>(
  `select ${topics.map((topic) => `left(md5(concat(${parts[topic].join(", '/', ")})), 12) as "${topic}"`).join(', ')}`,
);

export async function readRevisions(db: Db): Promise<Record<Topic, string>> {
  const { rows } = await query.execute(db);
  return rows[0] as Record<Topic, string>;
}
