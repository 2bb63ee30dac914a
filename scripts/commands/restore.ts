import type { Command } from 'commander';
import { oneLine } from '../../domain/format.js';

async function restoreFrom(file: string, { replace = false }: { replace?: boolean }): Promise<void> {
  const { readEnvironment } = await import('../../workers/environment.js');
  const { restore } = await import('../../workers/backup.js');
  const environment = readEnvironment();
  const { fleet, takenAt, setAsideIn } = await restore(environment, file, replace);
  const place = environment.databaseUrl === null ? environment.dataDir : 'the database of DATABASE_URL';
  console.log(`Restored the fleet "${oneLine(fleet)}" as of ${takenAt} into ${place}.`);
  if (setAsideIn !== null) console.log(`The embedded data from before is in ${setAsideIn}.`);
  if (fleet !== environment.fleet) console.log(`Set DROVER_FLEET=${oneLine(fleet)} before you start.`);
  console.log('Start drover to carry on. If machines were rented since then, launches wait for: drover adopt');
  console.log('Settings, pauses and tokens are as they were then. A token that was revoked since works again.');
}

export function register(program: Command): void {
  program
    .command('restore')
    .description('load a backup into the embedded database, or into an empty one at DATABASE_URL')
    .argument('<file>', 'written by drover backup')
    .option('--replace', 'set an existing embedded database aside')
    .action(restoreFrom);
}
