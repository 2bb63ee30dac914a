import { setTimeout as sleep } from 'node:timers/promises';
import { DroverError } from '../domain/errors.js';
import { type Provider, ProviderError } from '../domain/market/provider.js';
import { createClock } from '../domain/time.js';
import type { Context } from '../operations/context.js';
import { createRedactor } from '../operations/instance/node-token.js';
import type { Role } from '../operations/monitor/presence.js';
import { auditRestore } from '../operations/takeover/restored.js';
import { Closers } from './closers.js';
import { openContext, type ServedEnvironment } from './context.js';
import { sayEmbeddedCaveat } from './embedded/caveat.js';
import { lockDataDir } from './embedded/data-lock.js';
import { startEmbeddedPostgres } from './embedded/postgres.js';
import { startEmbeddedTemporal } from './embedded/temporal.js';
import { type Environment, requireTokenOffLoopback } from './environment.js';
import { type ApiUrls, serveApi } from './http.js';
import { keepOperatorInformed, keepPresent, keepWatchForOutages, keepWorkflowsRunning } from './keeper.js';
import { createLog, type LogOutput, standardOutput } from './log.js';
import { requireMarketKey } from './market-environment.js';

export interface ProcessOptions {
  environment: Environment;
  roles: readonly Role[];
  /** Labels everything as a demo. */
  demo?: boolean;
  /** Machines reach the node API at the address that it listens on. */
  machinesAreLocal?: boolean;
  output?: LogOutput;
  /** Runs once the context is open, before anything is served. */
  prepare?(ctx: Context): Promise<void>;
}

export interface DroverProcess {
  ctx: Context;
  /** Null without the `api` role. */
  urls: ApiUrls | null;
  /** Resolves if the worker stops by itself, after which the process is of no use. */
  failed: Promise<Error>;
  /** `farewell` is the last line of the log. */
  stop(farewell?: string): Promise<void>;
}

const runsServers = ({ databaseUrl, temporal }: Environment): boolean =>
  databaseUrl === null || temporal.address === null;

/** Starts an embedded server for whichever of Postgres and Temporal has no address. */
async function withServers(
  environment: Environment,
  onProgress: (text: string) => void,
  onSetAside: (text: string) => void,
  closers: Closers,
): Promise<ServedEnvironment> {
  const { dataDir, databaseUrl, temporal } = environment;
  if (runsServers(environment)) {
    const lock = await lockDataDir(dataDir);
    closers.add(() => lock.release());
  }
  const owned = async <T extends { stop(): Promise<void> }>(starting: Promise<T>): Promise<T> => {
    const server = await starting;
    closers.add(() => server.stop());
    return server;
  };
  const starts = [
    databaseUrl === null ? owned(startEmbeddedPostgres({ dataDir, onProgress })) : { url: databaseUrl },
    temporal.address === null
      ? owned(startEmbeddedTemporal({ ...temporal, dataDir, onProgress, onSetAside }))
      : { address: temporal.address, uiUrl: null },
  ] as const;
  // If one fails, the other must have finished starting before it can be stopped.
  await Promise.allSettled(starts);
  const [postgres, { address, uiUrl }] = await Promise.all(starts);
  return {
    ...environment,
    databaseUrl: postgres.url,
    temporal: { ...temporal, address, uiUrl: temporal.uiUrl ?? uiUrl },
  };
}

/** A market that is slow or down does not hold up the start: no call goes out before the account is checked anyway. */
async function refuseOtherAccount(market: Provider): Promise<void> {
  const checked = market.account().then(
    () => null,
    (error: unknown) => (error instanceof ProviderError && error.kind === 'wrong_account' ? error : null),
  );
  const mismatch = await Promise.race([checked, sleep(3000, null, { ref: false })]);
  if (mismatch !== null) throw new DroverError('refused', mismatch.message);
}

/** Wires one drover process together. If any part fails to start, the others are stopped again. */
export function startProcess(options: ProcessOptions): Promise<DroverProcess> {
  const { roles, demo = false, output = standardOutput() } = options;
  const closers = new Closers();
  return closers.starting(async () => {
    requireMarketKey(options.environment);
    if (roles.includes('api')) requireTokenOffLoopback(options.environment);
    const redact = createRedactor(options.environment.secrets);
    const log = createLog(output, redact, options.environment.fleet);
    for (const warning of options.environment.warnings) log.warn(warning);
    const setAside: string[] = [];
    const [environment, worker] = await Promise.all([
      withServers(options.environment, log.info, (text) => setAside.push(text), closers),
      roles.includes('worker') ? import('./worker.js') : null,
    ]);
    const embeddedDir = runsServers(options.environment) ? environment.dataDir : null;
    const ctx = await openContext({
      environment,
      closers,
      embeddedDir,
      ownsTemporal: options.environment.temporal.address === null,
      clock: createClock(Date.now),
      demo,
      log,
      redact,
    });
    await Promise.all(ctx.markets.all.map(refuseOtherAccount));
    await sayEmbeddedCaveat(ctx, options.environment);
    await auditRestore(ctx);
    await options.prepare?.(ctx);
    keepOperatorInformed(ctx, log, setAside, closers);
    keepWatchForOutages(ctx, roles, closers);

    const urls = roles.includes('api') ? await serveApi(ctx, environment, closers) : null;
    if (urls !== null) {
      if (options.machinesAreLocal) ctx.node.url = urls.node;
      await keepPresent(ctx, 'api', closers);
    }
    let failed = new Promise<Error>(() => {});
    if (worker !== null) {
      await keepWorkflowsRunning(ctx, closers);
      ({ failed } = await worker.startWorker(ctx, environment.temporal, closers));
      await keepPresent(ctx, 'worker', closers);
    }
    async function stop(farewell?: string): Promise<void> {
      await closers.closeAll();
      if (farewell !== undefined) log.farewell(farewell);
    }
    return { ctx, urls, failed, stop };
  });
}
