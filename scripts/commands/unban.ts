import type { Command } from 'commander';
import { marketId } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

async function unban(host: number | string, options: JsonOption): Promise<void> {
  print(options, await connect().unban(host), () => `Host ${host} is not banned any more.`);
}

export function register(program: Command): void {
  clientCommand(program, 'unban', "lift a host's ban")
    .argument('<host>', 'an id from "drover hosts"', marketId)
    .action(unban);
}
