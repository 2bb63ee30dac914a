import type { Command } from 'commander';
import { connect } from '../client/connect.js';
import { clientCommand } from '../client/output.js';
import { printTakeover, type TakeoverOptions } from '../client/takeover.js';

async function adopt(options: TakeoverOptions): Promise<void> {
  await printTakeover(options, await connect().adopt({ dry_run: options.dryRun ?? false }));
}

export function register(program: Command): void {
  clientCommand(program, 'adopt', "take over the machines under this fleet's name that its database does not know")
    .option('--dry-run', 'show what would be adopted, and change nothing')
    .action(adopt);
}
