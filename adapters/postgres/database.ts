import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import type { AgentTables } from './agent/tables.js';
import { describeDatabaseFailure } from './failures.js';
import type { HealthTables } from './health-tables.js';
import { Pool } from './pool.js';
import type { ProcessTables } from './processes.js';
import type { SampleTables } from './samples.js';
import type { FleetTables } from './tables.js';

export type Tables = FleetTables & AgentTables & HealthTables & SampleTables & ProcessTables;
/** The pool or a transaction. Inside a transaction use neither the pool nor the network: PGlite has one session. */
export type Db = Kysely<Tables>;

const { INT8, NUMERIC, TIMESTAMPTZ } = pg.types.builtins;
const parseTime: (text: string) => Date = pg.types.getTypeParser(TIMESTAMPTZ);
const types = new pg.TypeOverrides();
types.setTypeParser(INT8, Number);
types.setTypeParser(NUMERIC, Number);
types.setTypeParser(TIMESTAMPTZ, (text) => parseTime(text).toISOString());

export interface Timeouts {
  /** Postgres ends a session that is silent for this long inside a transaction, which frees its locks. */
  silenceMs: number;
  lockWaitMs: number;
  /** A connection that has not answered a statement in this time is given up. */
  answerMs: number;
}

/** Each is longer than the one before, so a write that waits for a frozen process gets the lock, and does not fail. */
const servingTimeouts: Timeouts = { silenceMs: 8000, lockWaitMs: 15_000, answerMs: 20_000 };
/** For migrations, backups and other one-off work, whose statements may go through whole tables. */
export const patientTimeouts: Timeouts = { silenceMs: 60_000, lockWaitMs: 60_000, answerMs: 300_000 };

export function connectDatabase(url: string, { silenceMs, lockWaitMs, answerMs } = servingTimeouts): Db {
  const pool = new pg.Pool({
    connectionString: url,
    types,
    max: 10,
    application_name: 'drover',
    keepAlive: true,
    connectionTimeoutMillis: 15_000,
    query_timeout: answerMs,
    idle_in_transaction_session_timeout: silenceMs,
    // A session is not idle while it sends a large result to a frozen process, so only TCP's timeout ends that one.
    // Poolers refuse these two as start-up parameters.
    onConnect: (client) => client.query(`set lock_timeout = ${lockWaitMs}; set tcp_user_timeout = ${silenceMs}`),
  });
  return new Kysely<Tables>({ dialect: new PostgresDialect({ pool: new Pool(pool) }) });
}

export async function ping(db: Db): Promise<void> {
  await sql`select 1`.execute(db);
}

/** Changes nothing, and fails wherever a write would. */
export async function pingForWriting(db: Db): Promise<void> {
  await sql`delete from presence where false`.execute(db);
}

/** JSON that Postgres accepts: it refuses NUL and half a surrogate pair. */
export function json(value: unknown): string {
  return JSON.stringify(value, (_key, each: unknown) =>
    typeof each === 'string' ? each.replace(/[\0\p{Cs}]/gu, '\ufffd') : each,
  );
}

/** The error says that Postgres is away, read-only or locked, not that the query was wrong. */
export const isDatabaseDown = (error: unknown): boolean => describeDatabaseFailure(error) !== null;
