import type { PostgresCursor, PostgresPool, PostgresPoolClient, PostgresQueryResult } from 'kysely';
import type pg from 'pg';
import { isReadOnly, isUnanswered } from './failures.js';
import { LockQueue } from './lock-queue.js';

const beginsTransaction = /^(begin|start transaction)\b/;
const locksRows = / for (no key )?update$/;

/** pg's pool as Kysely uses it, kept free of connections that are silent, read-only or queueing for one lock. */
export class Pool implements PostgresPool {
  readonly locks = new LockQueue();
  private readonly open = new Set<pg.PoolClient>();
  private retired = new Set<pg.PoolClient>();

  constructor(private readonly pool: pg.Pool) {
    // A lost connection fails the query that uses it. Without listeners it would also end the process.
    pool.on('error', () => {});
    pool.on('connect', (client) => this.open.add(client.on('error', () => {})));
    pool.on('remove', (client) => this.open.delete(client));
  }

  async connect(): Promise<PostgresPoolClient> {
    return new Lease(this);
  }

  end(): Promise<void> {
    return this.pool.end();
  }

  async take(): Promise<pg.PoolClient> {
    const client = await this.pool.connect();
    if (!this.retired.has(client)) return client;
    this.giveBack(client);
    return this.take();
  }

  giveBack(client: pg.PoolClient, isBroken = false): void {
    const discard = isBroken || this.retired.has(client);
    client.release(discard);
    // pg waits for the server to close its end, which behind a silent proxy it never does.
    if (discard) client.connection.stream.destroy();
  }

  /** After a fail-over or a fault of a proxy, all connections of that time are alike, and only new ones work. */
  retireOpenConnections(): void {
    this.retired = new Set(this.open);
  }
}

/**
 * One statement or transaction. It takes its connection at the first statement after `begin`, so that when that one
 * locks a row, it can wait in the `LockQueue` first.
 */
class Lease implements PostgresPoolClient {
  private client: pg.PoolClient | null = null;
  private begin: string | null = null;
  private lock: string | null = null;
  /** Set once there is no connection on which a further statement could run. */
  private failure: unknown = null;

  constructor(private readonly pool: Pool) {}

  query<R>(sql: string, parameters: readonly unknown[]): Promise<PostgresQueryResult<R>>;
  query<R>(cursor: PostgresCursor<R>): PostgresCursor<R>;
  query(sql: string | PostgresCursor<unknown>, parameters: readonly unknown[] = []): unknown {
    if (typeof sql !== 'string') throw new Error('Cursors are not supported.');
    return this.execute(sql, [...parameters]);
  }

  release(isBroken = false): void {
    if (this.client !== null) this.pool.giveBack(this.client, isBroken || this.failure !== null);
    if (this.lock !== null) this.pool.locks.leave(this.lock);
  }

  private async execute(sql: string, parameters: unknown[]): Promise<unknown> {
    if (this.failure !== null) {
      // Closing the connection rolls back. An error here would hide the first one.
      if (sql === 'rollback') return {};
      throw this.failure;
    }
    if (this.client === null && beginsTransaction.test(sql)) {
      this.begin = sql;
      return {};
    }
    if (this.client === null && sql === 'rollback') return {};
    try {
      return await (this.client?.query(sql, parameters) ?? this.executeFirst(sql, parameters));
    } catch (error) {
      if (isUnanswered(error) || isReadOnly(error)) this.pool.retireOpenConnections();
      if (isUnanswered(error) || this.client === null) this.failure = error;
      throw error;
    }
  }

  private async executeFirst(sql: string, parameters: unknown[]): Promise<unknown> {
    if (locksRows.test(sql)) {
      const lock = `${sql} ${parameters}`;
      await this.pool.locks.enter(lock);
      this.lock = lock;
    }
    try {
      this.client = await this.pool.take();
      if (this.begin !== null) await this.client.query(this.begin);
      return await this.client.query(sql, parameters);
    } catch (error) {
      if (this.lock !== null) this.pool.locks.failWaiters(this.lock, error);
      throw error;
    }
  }
}
