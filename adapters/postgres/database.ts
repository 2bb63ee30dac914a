import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import type { AgentTables } from './agent/tables.js';
import type { HealthTables } from './health-tables.js';
import type { SampleTables } from './samples.js';
import type { FleetTables } from './tables.js';

export type Tables = FleetTables & AgentTables & HealthTables & SampleTables;
/** The pool or a transaction. Inside a transaction use neither the pool nor the network: PGlite has one session. */
export type Db = Kysely<Tables>;

const { INT8, NUMERIC, TIMESTAMPTZ } = pg.types.builtins;
const parseTime: (text: string) => Date = pg.types.getTypeParser(TIMESTAMPTZ);
const types = new pg.TypeOverrides();
types.setTypeParser(INT8, Number);
types.setTypeParser(NUMERIC, Number);
types.setTypeParser(TIMESTAMPTZ, (text) => parseTime(text).toISOString());

export function connectDatabase(url: string): Db {
  const pool = new pg.Pool({
    connectionString: url,
    types,
    max: 10,
    application_name: 'drover',
    keepAlive: true,
    connectionTimeoutMillis: 15_000,
    query_timeout: 60_000,
    // A process that freezes inside a transaction must not hold the fleet's lock for ever.
    idle_in_transaction_session_timeout: 60_000,
  });
  // A lost connection fails the query that uses it. Without listeners it would also end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
}

export async function ping(db: Db): Promise<void> {
  await sql`select 1`.execute(db);
}

/** JSON that Postgres accepts: it refuses NUL and half a surrogate pair. */
export function json(value: unknown): string {
  return JSON.stringify(value, (_key, each: unknown) =>
    typeof each === 'string' ? each.replace(/[\0\p{Cs}]/gu, '\ufffd') : each,
  );
}

/** The error says that Postgres is away, not that the query was wrong. */
export function isDatabaseDown(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const code = 'code' in error ? String(error.code) : '';
  return (
    /^(08|53|57P|ECONN|EPIPE|ENOENT|ENOTFOUND|ETIMEDOUT|EHOSTUNREACH|EAI_AGAIN)/.test(code) ||
    /Connection terminated|timeout exceeded when trying to connect|Query read timeout|not queryable/.test(error.message)
  );
}
