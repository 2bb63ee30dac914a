import type { Command } from 'commander';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, plainLines, print } from '../client/output.js';

async function resume(options: JsonOption): Promise<void> {
  print(options, await connect().resume(), ({ still_paused }) =>
    still_paused === undefined
      ? 'Resumed: no pause is in force.'
      : `Every other pause has ended, but launches still wait: ${plainLines(still_paused)}`,
  );
}

export function register(program: Command): void {
  clientCommand(program, 'resume', 'end every pause, whatever caused it').action(resume);
}
