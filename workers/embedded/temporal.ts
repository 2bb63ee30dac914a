import { isDiskFull } from '../../adapters/disk.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { endLeftover } from './leftover.js';
import { findPorts } from './ports.js';
import { fullDisk, storageProblem } from './storage.js';
import { type Running, supervise } from './supervise.js';
import { keepEndedForAWeek, readRunningWorkflows, readTables } from './temporal-calls.js';
import { findTemporalCli } from './temporal-cli.js';
import { embeddedTemporalDir, isHalfMade, setDatabaseAside, temporalFilesIn } from './temporal-files.js';
import type { Launch } from './temporal-process.js';
import { cannotStart, startServer, withConnection } from './temporal-server.js';

export { embeddedTemporalDir };

export interface EmbeddedTemporalOptions {
  dataDir: string;
  /** 0 picks a free port. */
  port: number;
  uiPort: number;
  namespace?: string;
  cli?: string | null;
  /** More flags for `temporal server start-dev`. */
  flags?: string[];
  onProgress?: (message: string) => void;
  /** Told, as `onProgress` is, when a damaged file is set aside: during the start, or at any time after it. */
  onSetAside?: (text: string) => void;
}

export interface EmbeddedTemporal {
  address: string;
  uiUrl: string;
  stop(): Promise<void>;
}

const halfMade = 'its first start was cut short';

/** A failing disk damages each new file too, and replacing them at once would soon delete the first. */
const leastMsBetweenSetAsides = 5 * 60_000;

/** Temporal's dev server on loopback, kept running until `stop`. The caller holds the data lock. */
export async function startEmbeddedTemporal(options: EmbeddedTemporalOptions): Promise<EmbeddedTemporal> {
  const { dataDir, onProgress = () => {}, onSetAside = () => {} } = options;
  const launch = await namingCause(dataDir, () => prepareLaunch(options));
  const start = starterOf(launch, (text) => {
    onProgress(text);
    onSetAside(text);
  });
  const { stop } = await supervise('The embedded Temporal server', () => namingCause(dataDir, start), onProgress);
  return { address: `127.0.0.1:${launch.port}`, uiUrl: `http://127.0.0.1:${launch.uiPort}`, stop };
}

/** Each start replaces the file first if the last run found it damaged, and once more if this one does. */
function starterOf(launch: Launch, report: (text: string) => void): () => Promise<Running> {
  const { files, namespace } = launch;
  let damage: string | null = null;
  let setAsideAtMs = Number.NEGATIVE_INFINITY;
  const run = (): Promise<Running> =>
    startServer(launch, {
      prepare: (connection) => readTables(connection, namespace).then(() => keepEndedForAWeek(connection, namespace)),
      onDamage(found) {
        damage = found;
      },
    });

  function replaceFile(): Promise<Running> {
    if (isDiskFull(files.dir)) throw cannotStart(fullDisk(files.dir));
    if (performance.now() - setAsideAtMs < leastMsBetweenSetAsides) {
      throw cannotStart(`its new file is unusable too (${damage}). Check the disk that holds ${files.dir}`);
    }
    const aside = setDatabaseAside(files);
    const text = `The embedded Temporal server's file was unusable (${damage}), so it is now in ${aside}. The workflows start again from the database, and no machine is lost. Their earlier histories are gone from the Web UI.`;
    setAsideAtMs = performance.now();
    damage = null;
    report(text);
    return run();
  }

  return async () => {
    if (isHalfMade(files)) damage ??= halfMade;
    if (damage !== null) return replaceFile();
    return run().catch((error: unknown) => (damage === null ? Promise.reject(error) : replaceFile()));
  };
}

/**
 * Runs the server on its file and reads every running workflow. Returns what is wrong with the file, or null, and
 * sets nothing aside. The caller holds the data lock.
 */
export function findTemporalDamage(options: EmbeddedTemporalOptions): Promise<string | null> {
  return namingCause(options.dataDir, async () => {
    const launch = await prepareLaunch(options);
    if (isHalfMade(launch.files)) return halfMade;
    let damage: string | null = null;
    try {
      const server = await startServer(launch, {
        prepare: (connection) => readTables(connection, launch.namespace),
        onDamage(found) {
          damage = found;
        },
      });
      await withConnection(launch, (each) => readRunningWorkflows(each, launch.namespace), 120_000).finally(
        server.stop,
      );
    } catch (error) {
      if (damage === null) throw error;
    }
    return damage;
  });
}

export async function endLeftoverTemporal(dataDir: string): Promise<void> {
  const { pid, database } = temporalFilesIn(dataDir);
  await endLeftover(pid, database);
}

async function prepareLaunch(options: EmbeddedTemporalOptions): Promise<Launch> {
  const { dataDir, namespace = 'default', flags = [], onProgress } = options;
  const cli = await findTemporalCli({ cli: options.cli, onProgress });
  await endLeftoverTemporal(dataDir);
  const { DROVER_TEMPORAL_PORT: port, DROVER_TEMPORAL_UI_PORT: uiPort } = await findPorts({
    DROVER_TEMPORAL_PORT: options.port,
    DROVER_TEMPORAL_UI_PORT: options.uiPort,
  });
  return { cli, files: temporalFilesIn(dataDir), port, uiPort, namespace, flags };
}

/** Explains the errors of drover's own work on the server's files. */
function namingCause<T>(dataDir: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    if (error instanceof DroverError) throw error;
    throw cannotStart(storageProblem(embeddedTemporalDir(dataDir), messageOf(error)) ?? messageOf(error));
  });
}
