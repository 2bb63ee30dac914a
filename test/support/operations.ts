import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import pg from 'pg';
import { inject, onTestFailed, onTestFinished, vi } from 'vitest';
import { connectDatabase } from '../../adapters/postgres/database.js';
import { listingFact } from '../../adapters/postgres/facts.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { migrate } from '../../adapters/postgres/migrate.js';
import { pageOfNotifications } from '../../adapters/postgres/notifications.js';
import { markPresent } from '../../adapters/postgres/presence.js';
import type { SettingsPatch } from '../../api/client.js';
import type { State } from '../../domain/instance/lifecycle.js';
import type { Report } from '../../domain/instance/report.js';
import { createClock, dayMs, toIso } from '../../domain/time.js';
import type { Context } from '../../operations/context.js';
import { type Heartbeat, recordHeartbeat } from '../../operations/health/heartbeat.js';
import { destroyMachine } from '../../operations/instance/destroy.js';
import { findInstance } from '../../operations/instance/find.js';
import { type LaunchRequest, launch } from '../../operations/instance/launch.js';
import { createRedactor } from '../../operations/instance/node-token.js';
import { sendCreate } from '../../operations/instance/rent.js';
import { applyReport } from '../../operations/instance/reports.js';
import { changeSettings } from '../../operations/settings.js';
import { type RunPodMarket, type RunPodOptions, startRunPod } from '../../sim/runpod/index.js';
import { type Market, type MarketOptions, offerRow, type Rental, startMarket } from '../../sim/vast/index.js';
import { Closers } from '../../workers/closers.js';
import { openContext } from '../../workers/context.js';
import { readEnvironment } from '../../workers/environment.js';
import { createLog } from '../../workers/log.js';
import { plainStock, runPodVariables } from './fleet.js';
import {
  type DatabaseEngine,
  execute,
  freshDatabase,
  hasRealPostgres,
  scratchDir,
  type TestDatabase,
  temporalAddress,
} from './servers.js';

type Named = { uuid: string };

export interface OperationsOptions {
  /** On top of drover's defaults, with an image, `max_dph` 10 and no practical limit on launches. */
  settings?: SettingsPatch;
  /** By default offers 1 to 20, each on a host of its own, at $0.50/h. */
  market?: MarketOptions;
  /** Adds RunPod and its key, by default with `plainStock`. Rent there with the setting `markets`. */
  runPod?: RunPodOptions;
  /** Pacing and the offer cache, as in production. Move the clock between two calls of a kind, or the second waits. */
  pacing?: boolean;
  env?: Record<string, string> | ((market: Market) => Record<string, string>);
  engine?: DatabaseEngine;
}

/**
 * A real context on a database and a simulated market of its own, with no worker, no API and no timer. Workflows are
 * started but never run, so a test calls the operations itself. The clock stands still until `advance` moves it.
 */
export class TestOperations {
  constructor(
    readonly ctx: Context,
    readonly market: Market,
    readonly databaseUrl: string,
    readonly log: string[],
    private readonly time: { nowMs: number; skippedMs: number },
    readonly runPod: RunPodMarket | null,
  ) {}

  /** Moves drover's clock, and with it the pacing. With `away`, drover was not running in that time. */
  async advance(seconds: number, { away = false } = {}) {
    this.time.nowMs += seconds * 1000;
    this.time.skippedMs += seconds * 1000;
    await sql`update pacing set next_at = next_at - ${seconds}::float8 * interval '1 s'`.execute(this.ctx.db);
    const outageGapMs = away ? 0 : 365 * dayMs;
    for (const role of ['api', 'worker'] as const) await markPresent(this.ctx.db, role, this.time.nowMs, outageGapMs);
  }

  set(settings: SettingsPatch) {
    return changeSettings(this.ctx, settings);
  }

  read({ uuid }: Named): Promise<InstanceRow> {
    return findInstance(this.ctx, uuid);
  }

  async states(instances: readonly Named[]): Promise<State[]> {
    return Promise.all(instances.map(async (each) => (await this.read(each)).state));
  }

  /** Reserves the budget and sends no create. By default it is the operator's launch. */
  launch(offerId: number, request: Partial<LaunchRequest> = {}): Promise<InstanceRow> {
    return launch(this.ctx, { offerId, by: 'operator', reason: 'for a test', ...request });
  }

  /** Launches and sends the create. */
  async rent(offerId: number, request: Partial<LaunchRequest> = {}): Promise<InstanceRow> {
    return sendCreate(this.ctx, (await this.launch(offerId, request)).uuid);
  }

  /** Rents, and reports every step up to `running`. */
  async run(offerId: number, rate = 100): Promise<InstanceRow> {
    return this.walk(await this.rent(offerId), 'running', rate);
  }

  async runAll(...offerIds: number[]): Promise<InstanceRow[]> {
    const rows = [];
    for (const offerId of offerIds) rows.push(await this.run(offerId));
    return rows;
  }

  async report(instance: Named, report: Report): Promise<InstanceRow> {
    await applyReport(this.ctx, instance.uuid, report);
    return this.read(instance);
  }

  /** Reports the steps up to `state`, and stops early if the instance is killed. */
  async walk(instance: Named, state: State = 'running', rate = 100): Promise<InstanceRow> {
    const reports: Partial<Record<State, Report>> = {
      loading: { step: 'register' },
      registered: { step: 'param-done' },
      params_done: { step: 'bench-done', rate },
      bench_done: { step: 'running' },
    };
    const row = await this.read(instance);
    const next = reports[row.state];
    if (row.state === state || next === undefined) return row;
    const after = await this.report(row, next);
    return after.state === row.state ? after : this.walk(after, state, rate);
  }

  async heartbeat(instances: readonly Named[], beat: Heartbeat = {}) {
    for (const each of instances) await recordHeartbeat(this.ctx, await this.read(each), beat);
  }

  /** What the workflow of a killed instance does. */
  async destroy(instance: Named): Promise<InstanceRow> {
    await destroyMachine(this.ctx, instance.uuid);
    return this.read(instance);
  }

  /** The market's own record of an instance's machine. */
  rentalOf({ uuid }: Named): Readonly<Rental> {
    const rental = [...this.market.rentals(), ...(this.runPod?.rentals() ?? [])].find((each) =>
      each.label?.endsWith(uuid),
    );
    if (rental === undefined) throw new Error(`The market has no rental for ${uuid}`);
    return rental;
  }

  /** The open alerts. */
  alerts() {
    return this.ctx.db.selectFrom('alerts').selectAll().where('resolved_at', 'is', null).orderBy('id').execute();
  }

  notifications() {
    return pageOfNotifications(this.ctx.db, { limit: 10_000 });
  }
}

/** A copy of a migrated database, which the first test to need it makes: migrating would take half of a test's time. */
async function migratedDatabase(): Promise<TestDatabase> {
  const serverUrl = inject('postgresUrl') ?? '';
  const urlOf = (name: string) => new URL(`/${name}`, serverUrl).href;
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  const server = new pg.Client({ connectionString: serverUrl });
  await server.connect();
  try {
    await server.query('select pg_advisory_lock(1)');
    if ((await server.query(`select from pg_database where datname = 'migrated'`)).rowCount === 0) {
      await server.query('create database migrated');
      const db = connectDatabase(urlOf('migrated'));
      await migrate(db).finally(() => db.destroy());
    }
    await server.query('select pg_advisory_unlock(1)');
    await server.query(`create database ${name} template migrated`);
  } finally {
    await server.end();
  }
  return { url: urlOf(name), drop: async () => void (await execute(serverUrl, `drop database ${name} with (force)`)) };
}

/** Operations that last as long as the current test. */
export async function operationsForTest(options: OperationsOptions = {}): Promise<TestOperations> {
  const closers = new Closers();
  const lines: string[] = [];
  onTestFailed(() => console.error(lines.slice(-40).join('\n')));
  onTestFinished(() => closers.closeAll(), 60_000);

  const time = { nowMs: Date.now(), skippedMs: 0 };
  if (options.pacing) {
    // The pacer counts its gaps on the process's own clock.
    const realNow = performance.now.bind(performance);
    const moved = vi.spyOn(performance, 'now').mockImplementation(() => realNow() + time.skippedMs);
    closers.add(() => moved.mockRestore());
  }
  const offers = Array.from({ length: 20 }, (_, i) => offerRow({ id: i + 1, dph: 0.5 }));
  const [market, database] = await Promise.all([
    startMarket({ offers, machines: 'manual', ...options.market }),
    options.engine === 'pglite' || !hasRealPostgres ? freshDatabase('pglite') : migratedDatabase(),
  ]);
  const runPod =
    options.runPod === undefined
      ? null
      : await startRunPod({ stock: plainStock(), machines: 'manual', ...options.runPod });
  closers.add(() => Promise.all([market.close(), runPod?.close(), database.drop()]));

  const dataDir = scratchDir();
  const variables = {
    DROVER_FLEET: `t${randomUUID().slice(0, 8)}`,
    DROVER_DATA_DIR: dataDir,
    DROVER_NODE_URL: 'http://127.0.0.1:1',
    VAST_URL: market.url,
    VAST_API_KEY: 'test-vast-key-0123456789',
    ...runPodVariables(runPod),
    ...(options.pacing ? {} : { VAST_PACING: 'off' }),
    ...(typeof options.env === 'function' ? options.env(market) : options.env),
  };
  const environment = readEnvironment(variables, dataDir);
  const redact = createRedactor(environment.secrets);
  const ctx = await openContext({
    environment: {
      ...environment,
      databaseUrl: database.url,
      temporal: { ...environment.temporal, address: temporalAddress() },
    },
    closers,
    clock: createClock(() => time.nowMs),
    demo: false,
    log: createLog((level, text) => void lines.push(`${level} ${text}`), redact, environment.fleet),
    redact,
  });

  // drover has been listening for a day, so nothing is put down to an outage of its own.
  for (const role of ['api', 'worker'] as const) await markPresent(ctx.db, role, time.nowMs - dayMs, 0);
  for (const { name } of ctx.markets.all)
    await listingFact(name).write(ctx.db, { listed_at: toIso(time.nowMs - dayMs), failing_since: null });
  const operations = new TestOperations(ctx, market, database.url, lines, time, runPod);
  await operations.set({ image: 'example/prover:1', max_dph: 10, max_launches_per_hour: 1000, ...options.settings });
  // What a test does comes after these settings, not at the same instant.
  await operations.advance(1);
  return operations;
}
