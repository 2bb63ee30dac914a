import type { Command } from 'commander';
import { marketId } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

async function ban(host: number | string, reason: string[], options: JsonOption): Promise<void> {
  const reply = await connect().ban(host, reason.join(' '));
  print(options, reply, () => `Banned host ${host}. The fleet's machines on it are stopped, unless they are held.`);
}

export function register(program: Command): void {
  clientCommand(program, 'ban', "never rent from a host again, and stop the fleet's machines on it")
    .argument('<host>', 'the HOST of "drover hosts": Vast\'s machine_id, or on RunPod the offer\'s id', marketId)
    .argument('[reason...]', 'shown beside its offers')
    .action(ban);
}
