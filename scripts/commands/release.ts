import type { Command } from 'commander';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

async function release(instance: string, options: JsonOption): Promise<void> {
  const released = await connect().release(instance);
  print(options, released, ({ label }) => `${label} is not held any more: timeouts and health rules apply to it.`);
}

export function register(program: Command): void {
  clientCommand(program, 'release', "end a machine's hold")
    .argument('<instance>', 'a label, a market id or a uuid')
    .action(release);
}
