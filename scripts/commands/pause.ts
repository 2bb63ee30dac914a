import type { Command } from 'commander';
import { formatDuration } from '../../domain/format.js';
import { duration } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

async function pause({ json = false, ...request }: JsonOption & { for?: number; reason?: string }): Promise<void> {
  const length = request.for === undefined ? 'until "drover resume"' : `for ${formatDuration(request.for)}`;
  const reply = await connect().pause(request);
  print({ json }, reply, () => `Paused ${length}. The machines keep running and billing, and limits still act.`);
}

export function register(program: Command): void {
  clientCommand(program, 'pause', "suspend launches, the agent's stops and health kills")
    .option('--for <duration>', 'resume by itself after this long', duration)
    .option('--reason <text>', 'for the status and the agent')
    .action(pause);
}
