import type { Command } from 'commander';
import { formatDph } from '../../domain/format.js';
import { diskDphOf } from '../../domain/instance/instance.js';
import { unitWords } from '../../domain/unit.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';
import { fleetUnit } from '../client/unit.js';

async function park(name: string, options: JsonOption & { reason?: string }): Promise<void> {
  const { many } = unitWords(await fleetUnit());
  print(options, await connect().park(name, options.reason), (instance) =>
    [
      `Draining ${instance.label}. It is stopped when its ${many} are done, and then costs ${formatDph(diskDphOf(instance))} for its disk.`,
      `Somebody else may take its GPUs. Start it again with: drover unpark ${instance.label}`,
    ].join('\n'),
  );
}

export function register(program: Command): void {
  clientCommand(program, 'park', 'drain a machine and stop it, keeping its disk')
    .argument('<instance>', 'a label, a market id or a uuid')
    .option('--reason <text>', 'for the timeline and the agent')
    .action(park);
}
