import { type Command, Option } from 'commander';
import { DroverError } from '../../domain/errors.js';
import { plural } from '../../domain/format.js';
import { marketNames } from '../../domain/market/markets.js';
import { print } from '../client/output.js';
import { verdictPaints } from '../client/paints.js';
import { table } from '../client/table.js';
import type { Examination } from '../doctor/index.js';
import type { RentOptions } from '../doctor/rent.js';

const describe = (findings: Examination): string =>
  table(findings, [
    { title: 'check', cell: ({ check }) => check },
    { title: 'verdict', cell: ({ verdict }) => verdict, paint: ({ verdict }) => verdictPaints[verdict] },
    { title: 'detail', cell: ({ detail }) => detail, maxWidth: 2000 },
  ]);

async function doctor(file: string | undefined, options: RentOptions & { rent?: boolean }): Promise<void> {
  if (options.rent) {
    if (file === undefined) return (await import('../doctor/rent.js')).rentForTrial(options);
    throw new DroverError(
      'invalid',
      "--rent tries the running drover's settings. Apply the file first, with a target of 0.",
    );
  }
  if (options.market !== undefined) throw new DroverError('invalid', '--market goes with --rent.');
  const { readEnvironment } = await import('../../workers/environment.js');
  const { readFleetFile } = await import('../setup/fleet-file.js');
  const { examine } = await import('../doctor/index.js');
  const findings = await examine(readEnvironment(), file === undefined ? {} : await readFleetFile(file));
  print(options, findings, describe);
  const failures = findings.filter(({ verdict }) => verdict === 'failed').length;
  if (failures === 0) return;
  console.error(`${plural(failures, 'check')} failed.`);
  process.exitCode = 1;
}

export function register(program: Command): void {
  program
    .command('doctor')
    .description('try the markets, the LLM, the servers, the node URL and the webhook; without --rent it rents nothing')
    .argument('[file]', 'a fleet file, to check as if it were applied')
    .option('--rent', 'with drover running: rent a machine on each market, and check each step of its life')
    .addOption(new Option('--market <name>', 'with --rent: try only this one').choices(marketNames))
    .option('-y, --yes', 'do not ask before renting')
    .option('--json', 'print the findings as JSON')
    .action(doctor);
}
