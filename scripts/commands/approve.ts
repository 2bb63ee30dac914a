import type { Command } from 'commander';
import { type DecideOptions, decide } from '../agent/decide.js';
import { clientCommand } from '../client/output.js';

export function register(program: Command): void {
  clientCommand(program, 'approve', 'carry out what the agent has asked for')
    .argument('[id]', 'the approval; without one, list those that wait')
    .option('--all', 'approve all that wait, in order, up to the first that is refused')
    .action((id: string | undefined, options: DecideOptions) => decide('approve', id, options));
}
