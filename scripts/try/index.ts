import { statSync } from 'node:fs';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { defaultSettings, parseSettingsPatch, type Settings } from '../../domain/schemas/settings/index.js';
import { createRedactor } from '../../operations/instance/node-token.js';
import { requireLinux } from '../../sim/container/processes.js';
import { nodeEnvOf } from '../../workers/environment.js';
import { Variables } from '../../workers/variables.js';
import { assignments } from '../client/arguments.js';
import { nameOfInput } from '../client/input-file.js';
import { plainLines } from '../client/output.js';
import { colours } from '../client/table.js';
import { describeBlanks } from '../setup/blanks.js';
import { readFleetDraft } from '../setup/fleet-file.js';
import { LocalRun } from './local-run.js';

export interface TryFlags {
  dir?: string;
  env?: string[];
  for: number;
}

const passed = colours.green('\nPassed: the worker reached running, and drained.');
const warned = colours.yellow(`
Passed, with a warning: the worker reached running and counts as drained, but it died of the signal.
A task that it has in hand is lost. Have it catch SIGTERM, finish its task and exit with 0.`);

async function settingsToTry(file: string): Promise<Settings> {
  const draft = await readFleetDraft(file);
  const settings = { ...defaultSettings, ...draft.settings };
  const refusal = (problem: string) => new DroverError('invalid', `${nameOfInput(file)}: ${problem}`);
  if (settings.onstart !== null) throw refusal('onstart replaces the runner, so there are no commands to try.');
  const needed = draft.blanks.filter(({ name }) => /^env\.|_command$/.test(name));
  if (needed.length > 0) throw refusal(describeBlanks(needed));
  if (settings.run_command === null) throw refusal('run_command is not set, so there is no worker to try.');
  return settings;
}

function workDirOf({ dir }: TryFlags): string | undefined {
  if (dir === undefined) return undefined;
  if (statSync(dir, { throwIfNoEntry: false })?.isDirectory()) return resolve(dir);
  throw new DroverError('invalid', `--dir takes a folder that exists, and ${oneLine(dir)} is none.`);
}

export async function tryFleetFile(file: string, flags: TryFlags): Promise<void> {
  requireLinux();
  const [settings, workDir] = [await settingsToTry(file), workDirOf(flags)];
  // No other variable of drover's is read, so no other can be wrong.
  const secrets = nodeEnvOf(new Variables(process.env, process.cwd()));
  const { env } = parseSettingsPatch({ env: assignments(flags.env ?? [], 'QUEUE_URL=redis://localhost') });
  // Output comes a line at a time, so a secret of several lines does too.
  const redact = createRedactor(Object.values(secrets).flatMap((secret) => secret.split('\n')));
  const safe = (text: string): string => plainLines(redact(text));
  const localRun = new LocalRun({
    settings,
    env: { ...secrets, ...env },
    workDir,
    workSeconds: flags.for,
    step: (text) => console.log(colours.bold(text)),
    output: (source, line) => console.log(`   ${colours.dim(`${oneLine(source, 20)} |`)} ${safe(line)}`),
  });
  let failureCode = 1;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      failureCode = 128 + constants.signals[signal];
      localRun.fail(`Interrupted by ${signal}.`);
    });
  }

  const place = workDir === undefined ? 'a temporary folder' : oneLine(workDir);
  console.log(`The commands run here, on this computer and outside the image: as you, with your PATH, in ${place}.
Nothing is rented. The worker is real, and takes tasks from any queue that it is given.\n`);
  const failure = await localRun.run();
  if (failure === null) return console.log(localRun.diedOfSignal ? warned : passed);
  console.error(`\nFailed: ${safe(failure)}`);
  process.exitCode = failureCode;
}
