import { type Command, Option } from 'commander';
import { duration } from '../client/arguments.js';
import type { TryFlags } from '../try/index.js';

export function register(program: Command): void {
  program
    .command('try')
    .description("run a fleet file's commands on this computer, under the real runner; it rents nothing")
    .argument('[file]', 'a fleet file, or - for standard input', 'fleet.yaml')
    .option('--dir <folder>', 'run them in this folder, not in a temporary one')
    .option('--env <KEY=VALUE...>', 'variables on top of the setting, such as the address of a test queue')
    .addOption(
      new Option('--for <duration>', 'let the worker run this long before the drain')
        .default(0, '0s')
        .argParser(duration),
    )
    .action(async (file: string, flags: TryFlags) => (await import('../try/index.js')).tryFleetFile(file, flags));
}
