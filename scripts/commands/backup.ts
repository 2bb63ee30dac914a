import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';

async function backup(target: string): Promise<void> {
  const { readEnvironment } = await import('../../workers/environment.js');
  const { backUp, timeForFileName } = await import('../../workers/backup.js');
  const environment = readEnvironment();
  const isFolder = statSync(target, { throwIfNoEntry: false })?.isDirectory();
  const path = isFolder ? join(target, `drover-${environment.fleet}-${timeForFileName()}.jsonl.gz`) : target;
  await backUp(environment, path);
  console.log(`Wrote ${path} (${Math.ceil(statSync(path).size / 1000)} kB).`);
}

export function register(program: Command): void {
  program
    .command('backup')
    .description("save the fleet's database to one file; drover may be running")
    .argument('[path]', 'the file to write, or a folder for a dated one', '.')
    .action(backup);
}
