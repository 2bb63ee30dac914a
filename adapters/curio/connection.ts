import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';

const statementTimeoutMs = 20_000;
/** A conflict with another transaction, which includes YugabyteDB's "Restart read required", and a deadlock. */
const conflictCodes = ['40001', '40P01'];
const retryDelaysMs = [50, 200, 500];
/** On YugabyteDB this waits out the clock skew between its servers, half a second, and then needs no read restart. */
const beginRead = 'BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE';

export type Query = <Row>(text: string, values?: unknown[]) => Promise<Row[]>;

/** `work` runs again from its start after a conflict, so it must do nothing but query. */
export interface CurioDatabase {
  /** Runs in one read-only snapshot, so that a task that finishes meanwhile is counted once. */
  read<T>(work: (query: Query) => Promise<T>): Promise<T>;
  write<T>(work: (query: Query) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Connects on first use. Tables are looked for in the schema `curio`, unless the URL has `search_path=`. */
export function openCurioDatabase(databaseUrl: string): CurioDatabase {
  const url = new URL(databaseUrl);
  const schema = url.searchParams.get('search_path') ?? 'curio';
  const pool = new pg.Pool({
    connectionString: databaseUrl,
    application_name: 'drover',
    max: 2,
    connectionTimeoutMillis: 10_000,
    query_timeout: statementTimeoutMs + 5000,
  });
  // A broken connection also fails the query that uses it, and that is where it is reported.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));

  async function attempt<T>(begin: string, work: (query: Query) => Promise<T>): Promise<T> {
    const client = await pool.connect();
    try {
      await client.query(begin);
      // A transaction that loses its connection unnoticed must not keep Curio's own nodes waiting for a row.
      await client.query(
        `SELECT set_config('search_path', $1, true), set_config('statement_timeout', $2, true),
          set_config('idle_in_transaction_session_timeout', $2, true)`,
        [schema, String(statementTimeoutMs)],
      );
      const result = await work(async (text, values) => (await client.query(text, values)).rows);
      await client.query('COMMIT');
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  async function transact<T>(begin: string, work: (query: Query) => Promise<T>): Promise<T> {
    for (let retries = 0; ; retries++) {
      try {
        return await attempt(begin, work);
      } catch (error) {
        const delayMs = conflictCodes.includes(codeOf(error)) ? retryDelaysMs[retries] : undefined;
        if (delayMs === undefined) {
          const reason = oneLine(messageOf(error), 200);
          throw new DroverError(
            'unavailable',
            `Curio's database at ${url.host}: ${reason}. ${adviceOn(error, schema)}`,
          );
        }
        await sleep(delayMs);
      }
    }
  }

  return {
    read: (work) => transact(beginRead, work),
    write: (work) => transact('BEGIN', work),
    close: () => pool.end(),
  };
}

const codeOf = (error: unknown): string => (error instanceof pg.DatabaseError ? (error.code ?? '') : '');

function adviceOn(error: unknown, schema: string): string {
  switch (codeOf(error)) {
    case '42P01':
      return `Check that CURIO_DB_URL names Curio's database, and that its user has USAGE on the schema "${schema}".`;
    case '42703':
      return 'This version of Curio lacks a column that drover reads: see docs/curio.md.';
    case '42501':
      return 'Give the user of CURIO_DB_URL the grants in docs/curio.md.';
    case '28P01':
    case '28000':
      return 'Check the user and password in CURIO_DB_URL.';
    case '40001':
    case '40P01':
      return "Every retry met a conflict too. Check the database's load, and that its servers' clocks agree.";
    case '57014':
      return 'Check that the database is not overloaded, and that harmony_task_history has its index on work_end.';
    default:
      return 'Check that it is up, and that CURIO_DB_URL is right.';
  }
}
