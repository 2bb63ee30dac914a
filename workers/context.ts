import { Client } from '@temporalio/client';
import { createDeadman } from '../adapters/alerts/deadman.js';
import { createWebhook } from '../adapters/alerts/webhook.js';
import { createCurioWorkload } from '../adapters/curio/index.js';
import { createDocumentWorkload } from '../adapters/demand/index.js';
import { createLlm } from '../adapters/llm/index.js';
import { connectDatabase, type Db, ping } from '../adapters/postgres/database.js';
import { sharedValue } from '../adapters/postgres/facts.js';
import { ensureFleet } from '../adapters/postgres/fleet.js';
import { migrate } from '../adapters/postgres/migrate.js';
import { ensureNodeCertificate } from '../adapters/postgres/node-certificate.js';
import { sharedPace } from '../adapters/postgres/pacing.js';
import { connectTemporal } from '../adapters/temporal/connect.js';
import { InstanceWorkflows } from '../adapters/temporal/instances.js';
import type { TemporalLink } from '../adapters/temporal/link.js';
import { temporalNames } from '../adapters/temporal/names.js';
import { Singletons } from '../adapters/temporal/singletons.js';
import { droverItself } from '../domain/audit/actor.js';
import type { Workload } from '../domain/demand/workload.js';
import { DroverError, messageOf } from '../domain/errors.js';
import { Markets } from '../domain/market/markets.js';
import type { Provider } from '../domain/market/provider.js';
import type { Context, Log } from '../operations/context.js';
import { WakeSender } from '../operations/instance/wake.js';
import { bindMarket } from '../operations/market/binding.js';
import { requireDestroyRight } from '../operations/market/destroy-right.js';
import { followKey } from '../operations/market/key-renewal.js';
import { meterLlm, meterMarket } from '../operations/monitor/metering.js';
import { databaseIdOf, readDatabaseId, refuseSharedQueue } from '../operations/monitor/shared-queue.js';
import type { Closers } from './closers.js';
import type { Environment } from './environment.js';
import { keylessMarkets, marketSources, type SharedMarketState } from './markets/index.js';
import { visitUrl } from './visit-database.js';

/** An environment in which both servers have an address, whether embedded or not. */
export type ServedEnvironment = Environment & { databaseUrl: string; temporal: { address: string } };

export interface ContextOptions extends Pick<Context, 'clock' | 'demo' | 'log' | 'redact'> {
  environment: ServedEnvironment;
  closers: Closers;
  embeddedDir?: string | null;
  /** This process has only just started the Temporal server, so no other drover is on it. */
  ownsTemporal?: boolean;
}

async function openDatabase({ environment, closers }: ContextOptions): Promise<Db> {
  const db = connectDatabase(environment.databaseUrl);
  closers.add(() => db.destroy());
  await ping(db).catch((error: unknown) => {
    throw new DroverError('unavailable', `Cannot use the Postgres at DATABASE_URL: ${messageOf(error)}`);
  });
  await visitUrl(environment.databaseUrl, migrate);
  return db;
}

/** Answers with the installation. An empty database is given its fleet last, so a refused start leaves it empty. */
async function claimFleet(
  { environment, ownsTemporal }: ContextOptions,
  db: Db,
  temporal: TemporalLink,
): Promise<string> {
  if (!ownsTemporal) await refuseSharedQueue(temporal, () => readDatabaseId(db));
  const { name, installation } = await ensureFleet(db, environment.fleet);
  if (name === environment.fleet) return installation;
  throw new DroverError(
    'refused',
    `This database belongs to the fleet "${name}", but DROVER_FLEET is "${environment.fleet}". Each fleet needs a DROVER_DATA_DIR or DATABASE_URL of its own.`,
  );
}

async function openTemporal({ environment, closers }: ContextOptions): Promise<TemporalLink> {
  const { address, namespace, connectionOptions } = environment.temporal;
  const { connection, close } = await connectTemporal({ address, ...connectionOptions }).catch((error: unknown) => {
    throw new DroverError('unavailable', `Cannot reach Temporal at ${address} (TEMPORAL_ADDRESS): ${messageOf(error)}`);
  });
  closers.add(close);
  return { client: new Client({ connection, namespace }), names: temporalNames(environment.fleet) };
}

async function openMarkets({ environment, clock, redact }: ContextOptions, db: Db): Promise<Markets> {
  const shared: SharedMarketState = {
    pace: (market) => sharedPace(db, market),
    value: (market, key) => sharedValue(db, market, key),
    nowMs: clock.nowMs,
  };
  const prepare = async (adapter: Provider): Promise<Provider> =>
    requireDestroyRight(await bindMarket(db, meterMarket(db, adapter), redact), clock);
  const sources = marketSources(environment, { shared });
  return new Markets(
    await Promise.all(sources.map((source) => followKey(db, source, prepare))),
    keylessMarkets(environment),
  );
}

function openWorkload({ curioDbUrl, demand }: Environment): Workload | null {
  if (curioDbUrl !== null) return createCurioWorkload(curioDbUrl);
  return demand && createDocumentWorkload(demand);
}

async function nodeOf(
  { nodeUrl, nodeTls, nodeAuth, nodeEnv, imageLogin }: Environment,
  db: Db,
): Promise<Context['node']> {
  const env = nodeTls === 'self' ? { ...nodeEnv, DROVER_NODE_PIN: (await ensureNodeCertificate(db)).pin } : nodeEnv;
  return { url: nodeUrl, tls: nodeTls, auth: nodeAuth, env, imageLogin };
}

const lostSignal =
  (log: Log) =>
  (error: unknown): void =>
    log.warn(`A signal was lost, which the monitor makes up for: ${messageOf(error)}`);

/** Connects a process to everything outside it. */
export async function openContext(options: ContextOptions): Promise<Context> {
  const { environment, closers, clock, demo, log, redact } = options;
  const db = await openDatabase(options);
  const temporal = await openTemporal(options);
  const installation = await claimFleet(options, db, temporal);
  const markets = await openMarkets(options, db);
  const singletons = new Singletons(temporal, lostSignal(log));
  closers.add(() => singletons.flush());
  const workload = openWorkload(environment);
  closers.add(() => workload?.close());
  const wakes = new WakeSender();
  closers.add(() => wakes.flush());
  const ctx: Context = {
    fleet: environment.fleet,
    installation,
    databaseId: await databaseIdOf(db, installation),
    actor: droverItself,
    dataDir: environment.dataDir,
    embeddedDir: options.embeddedDir ?? null,
    demo,
    db,
    clock,
    markets,
    temporal,
    temporalUiUrl: environment.temporal.uiUrl,
    instanceWorkflows: new InstanceWorkflows(temporal),
    singletons,
    wake: (changes) => wakes.send(ctx, changes),
    llm: environment.llm && meterLlm(db, createLlm(environment.llm)),
    agentLogFile: environment.agentLogFile,
    workload,
    webhook: environment.alertWebhookUrl === null ? null : createWebhook(environment.alertWebhookUrl),
    pager: environment.alertPagerUrl === null ? null : createWebhook(environment.alertPagerUrl, 'pager'),
    deadman: environment.deadmanUrl === null ? null : createDeadman(environment.deadmanUrl),
    node: await nodeOf(environment, db),
    log,
    redact,
  };
  return ctx;
}
