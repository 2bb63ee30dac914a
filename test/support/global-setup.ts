import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { packageRoot } from '../../workers/package-files.js';
import { privateTemporal } from './private-temporal.js';
import { hasRealPostgres, privatePostgres } from './real-postgres.js';

declare module 'vitest' {
  interface ProvidedContext {
    temporalAddress: string;
    postgresUrl: string | null;
    scratchDir: string;
  }
}

/** Every test leaves task queues behind, and with the usual four partitions each they double the server's CPU. */
const onePartition = ['Read', 'Write'].flatMap((use) => [
  '--dynamic-config-value',
  `matching.numTaskqueue${use}Partitions=1`,
]);

/** Builds drover, and starts the Temporal and Postgres servers that the system tests share. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  if (!hasRealPostgres) {
    if (process.env.CI === 'true') throw new Error('CI must test on a real Postgres server, and none is installed.');
    console.warn('No Postgres server is installed: tests that need one are skipped, and the others use PGlite.');
  }
  execFileSync(process.execPath, [join(packageRoot, 'scripts/build/build.js')], { stdio: 'inherit' });

  const [temporal, postgres] = await Promise.all([
    privateTemporal(onePartition),
    hasRealPostgres ? privatePostgres() : null,
  ]);
  const scratchDir = mkdtempSync(join(tmpdir(), 'drover-test-'));
  project.provide('temporalAddress', temporal.address);
  project.provide('postgresUrl', postgres?.url ?? null);
  project.provide('scratchDir', scratchDir);
  return async () => {
    await Promise.all([temporal.remove(), postgres?.remove()]);
    rmSync(scratchDir, { recursive: true, force: true });
  };
}
