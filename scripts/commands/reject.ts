import type { Command } from 'commander';
import { type DecideOptions, decide } from '../agent/decide.js';
import { clientCommand } from '../client/output.js';

export function register(program: Command): void {
  clientCommand(program, 'reject', 'turn down a launch or stop that waits under autonomy=approve')
    .argument('[id]', 'the approval; without one, list those that wait')
    .option('--all', 'reject all that wait')
    .option('--reason <text>', 'tell the agent why')
    .action((id: string | undefined, options: DecideOptions) => decide('reject', id, options));
}
