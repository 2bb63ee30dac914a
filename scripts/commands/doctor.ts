import type { Command } from 'commander';
import colours from 'picocolors';
import { plural } from '../../domain/format.js';
import { type JsonOption, print } from '../client/output.js';
import { table } from '../client/table.js';
import type { Examination } from '../doctor/index.js';

const paints = { ok: colours.green, warning: colours.yellow, failed: colours.red, skipped: colours.dim };

const describe = (findings: Examination): string =>
  table(findings, [
    { title: 'check', cell: ({ check }) => check },
    { title: 'verdict', cell: ({ verdict }) => verdict, paint: ({ verdict }) => paints[verdict] },
    { title: 'detail', cell: ({ detail }) => detail, maxWidth: 2000 },
  ]);

async function doctor(file: string | undefined, options: JsonOption): Promise<void> {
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
    .description('try Vast, the LLM, the servers, the node URL and the webhook; it rents nothing')
    .argument('[file]', 'a fleet file, to check as if it were applied')
    .option('--json', 'print the findings as JSON')
    .action(doctor);
}
