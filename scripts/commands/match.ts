import type { Command } from 'commander';
import { oneLine } from '../../domain/format.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

export function register(program: Command): void {
  clientCommand(program, 'match', 'say which node of the queue a machine is, for its tasks and its drain')
    .argument('<instance>', 'a label, a market id or a uuid')
    .argument('[node]', "the node's address (Curio's host_and_port) or name")
    .option('--clear', "go by the machine's label again")
    .action(
      async (
        instance: string,
        node: string | undefined,
        options: JsonOption & { clear?: boolean },
        command: Command,
      ) => {
        if ((node === undefined) !== (options.clear === true)) command.error('Give either a node or --clear.');
        print(options, await connect().match(instance, node ?? null), ({ label, prover }) =>
          oneLine(prover === null ? `${label} is matched by its label again.` : `${label} is matched to ${prover}.`),
        );
      },
    );
}
