import type { Command } from 'commander';
import type { PanicOptions } from '../money/panic.js';

export function register(program: Command): void {
  program
    .command('panic')
    .description(
      'pause launching and destroy every machine of this fleet, straight through every market that has a key; needs no server',
    )
    .option('-y, --yes', 'do not ask')
    .option('--patience <duration>', 'how long to keep trying while nothing succeeds', '2m')
    .action(async (options: PanicOptions) => {
      const { panic } = await import('../money/panic.js');
      await panic(options);
    });
}
