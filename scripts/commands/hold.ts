import { type Command, Option } from 'commander';
import { formatDuration, oneLine } from '../../domain/format.js';
import { duration } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

async function hold(instance: string, options: JsonOption & { for: number }): Promise<void> {
  print(options, await connect().hold(instance, options.for), ({ label, ssh_command }) =>
    [
      `${label} is held for ${formatDuration(options.for)}: it counts toward the budget, not toward capacity.`,
      `End the hold with: drover release ${label}`,
      ...(ssh_command === null ? [] : [oneLine(ssh_command)]),
    ].join('\n'),
  );
}

export function register(program: Command): void {
  clientCommand(program, 'hold', 'keep a machine for debugging: only you or a spending limit can end it')
    .argument('<instance>', 'a label, a market id or a uuid')
    .addOption(new Option('--for <duration>', 'how long').default(4 * 3600, '4h').argParser(duration))
    .action(hold);
}
