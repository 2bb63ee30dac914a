import type { Command } from 'commander';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

async function resume(options: JsonOption): Promise<void> {
  print(options, await connect().resume(), () => 'Resumed: no pause is in force.');
}

export function register(program: Command): void {
  clientCommand(program, 'resume', 'end every pause, whatever caused it').action(resume);
}
