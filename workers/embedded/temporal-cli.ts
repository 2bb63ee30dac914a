import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import envPaths from 'env-paths';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';

/** It holds server 1.31. The development server never migrates its file, so drover installs only this version. */
export const temporalCliVersion = '1.7.0';

/** drover 0.1.0 cached whichever version was the latest as `temporal`. That file is not used. */
const cachedName = `temporal-${temporalCliVersion}`;
const run = promisify(execFile);
const installTimeoutMs = 15 * 60_000;

export interface CliSearch {
  /** `DROVER_TEMPORAL_CLI`. */
  cli?: string | null;
  onProgress?: (message: string) => void;
  searchPath?: string;
  cacheDir?: string;
  downloadOrigin?: string;
}

/** The `temporal` binary: the one named, the one on PATH, the one in drover's cache, or one installed there now. */
export async function findTemporalCli(search: CliSearch = {}): Promise<string> {
  const { cli, searchPath = process.env.PATH ?? '', cacheDir = envPaths('drover', { suffix: '' }).cache } = search;
  if (cli) {
    const named = cli.includes('/') ? [resolve(cli)].find(isExecutable) : findOnPath(cli, searchPath);
    if (named !== undefined) return named;
    throw new DroverError(
      'invalid',
      `DROVER_TEMPORAL_CLI names ${cli}, which is not an executable file. Name Temporal's CLI, or unset it to let drover find one.`,
    );
  }
  return (
    findOnPath('temporal', searchPath) ??
    [resolve(cacheDir, cachedName)].find(isExecutable) ??
    (await install(search, searchPath, cacheDir))
  );
}

export function findOnPath(name: string, searchPath = process.env.PATH ?? ''): string | undefined {
  const dirs = searchPath.split(delimiter).filter((dir) => dir !== '');
  return dirs.map((dir) => resolve(dir, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Fetches into a scratch folder, and returns where in it the binary is. */
type Installer = { source: string; fetchInto(scratch: string): Promise<string> };

async function install(search: CliSearch, searchPath: string, cacheDir: string): Promise<string> {
  const { onProgress = () => {}, downloadOrigin = 'https://temporal.download' } = search;
  const conda = ['micromamba', 'mamba', 'conda'].flatMap((name) => findOnPath(name, searchPath) ?? []);
  const installers = [...conda.slice(0, 1).map(condaInstaller), downloadInstaller(downloadOrigin)];
  const failures: string[] = [];
  for (const installer of installers) {
    onProgress(
      `Installing Temporal's CLI ${temporalCliVersion} from ${installer.source} into ${cacheDir}. This happens once…`,
    );
    const startedAt = Date.now();
    const ticks = setInterval(
      () => onProgress(`Still installing (${Math.round((Date.now() - startedAt) / 1000)}s)…`),
      5000,
    );
    try {
      return await installWith(installer, cacheDir);
    } catch (error) {
      failures.push(`  ${installer.source}: ${oneLine(messageOf(error), 300)}`);
    } finally {
      clearInterval(ticks);
    }
  }
  throw new DroverError(
    'unavailable',
    [
      "Cannot install Temporal's CLI, which runs the embedded Temporal server.",
      ...failures,
      'Install it yourself (https://docs.temporal.io/cli) and put `temporal` on PATH or in DROVER_TEMPORAL_CLI, or name a server in TEMPORAL_ADDRESS.',
    ].join('\n'),
  );
}

/** The binary reaches the cache whole and working, or not at all. */
async function installWith(installer: Installer, cacheDir: string): Promise<string> {
  await mkdir(cacheDir, { recursive: true });
  const scratch = await mkdtemp(join(cacheDir, 'install-'));
  try {
    const binary = await installer.fetchInto(scratch);
    await run(binary, ['--version']);
    await rename(binary, join(cacheDir, cachedName));
    return join(cacheDir, cachedName);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function condaInstaller(conda: string): Installer {
  return {
    source: 'conda-forge',
    async fetchInto(scratch) {
      const prefix = join(scratch, 'env');
      const channel = ['--override-channels', '--channel', 'conda-forge'];
      await run(
        conda,
        ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, `temporalio-cli==${temporalCliVersion}`],
        {
          timeout: installTimeoutMs,
        },
      );
      return join(prefix, 'bin', 'temporal');
    },
  };
}

function downloadInstaller(origin: string): Installer {
  return {
    source: new URL(origin).host,
    async fetchInto(scratch) {
      const { createHttpClient } = await import('../../adapters/http/client.js');
      const arch = process.arch === 'x64' ? 'amd64' : process.arch;
      const url = new URL(`${origin}/cli/archive/v${temporalCliVersion}?platform=${process.platform}&arch=${arch}`);
      const options = { timeoutMs: installTimeoutMs, maxReplyMib: 256, usesProxy: true, followsRedirects: true };
      const reply = await createHttpClient(url, options).send({ method: 'GET' });
      if (reply.kind !== 'answer') throw new Error(reply.cause);
      if (reply.status !== 200) throw new Error(`HTTP ${reply.status}`);
      const archive = join(scratch, 'temporal.tar.gz');
      await writeFile(archive, reply.body);
      await run('tar', ['-xzf', archive, '-C', scratch, 'temporal']);
      return join(scratch, 'temporal');
    },
  };
}
