// Installs the dependencies when they are missing or older than the lock file. It runs before they exist, so it has none.
import { spawnSync } from 'node:child_process';
import { lstatSync } from 'node:fs';

process.chdir(`${import.meta.dirname}/../..`);
const stat = (path) => lstatSync(path, { throwIfNoEntry: false });

// A linked node_modules belongs to another checkout.
const isLinked = stat('node_modules')?.isSymbolicLink();
const isFresh = stat('node_modules/.package-lock.json')?.mtimeMs >= stat('package-lock.json').mtimeMs;

if (!isLinked && !isFresh) {
  console.error('Installing dependencies…');
  const args = ['ci', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  const { status } = spawnSync('npm', args, { stdio: ['ignore', 2, 2] });
  process.exit(status ?? 1);
}
