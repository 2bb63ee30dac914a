import { DroverError, messageOf } from '../../domain/errors.js';
import { formatDph, oneLine, plural } from '../../domain/format.js';
import { describeGpus } from '../../domain/market/offer.js';
import type { Machine, Provider } from '../../domain/market/provider.js';
import { readDuration } from '../../domain/quantities.js';
import { destroyFleet, findMachines, type Panic, type PanicResult } from '../../operations/budget/panic.js';
import { type PanicEnvironment, readPanicEnvironment } from '../../workers/environment.js';
import { createMarkets } from '../../workers/markets/index.js';
import { confirm, type YesOption } from '../client/confirm.js';
import { table } from '../client/table.js';
import { pauseEveryHost } from './panic-pause.js';

export interface PanicOptions extends YesOption {
  patience: string;
}

const priceOf = (machines: readonly Machine[]): string =>
  formatDph(machines.reduce((sum, machine) => sum + (machine.dph ?? 0), 0));

function panicOf(environment: PanicEnvironment, patience: string): Panic {
  const seconds = readDuration(patience);
  if (seconds === null || seconds < 1) {
    throw new DroverError('invalid', `--patience "${oneLine(patience, 40)}" must be 1s or more, such as 90s or 5m.`);
  }
  const market = createMarkets(environment, { timeoutMs: 15_000 })[0] as Provider;
  const told = new Set<string>();
  return {
    market,
    fleet: environment.fleet,
    patienceMs: seconds * 1000,
    pauseMs: environment.vast.pacing ? 3000 : 250,
    onGone: (machine) => console.log(`${machine.name} is gone.`),
    onProblem(message) {
      if (!told.has(message)) console.error(message);
      told.add(message);
    },
  };
}

function listing(machines: readonly Machine[]): string {
  return table(machines, [
    { title: 'machine', cell: (machine) => machine.name },
    { title: 'gpu', cell: (machine) => describeGpus(machine.offer) },
    { title: 'price', cell: ({ dph }) => (dph === null ? null : formatDph(dph)), align: 'right' },
    { title: 'status', cell: (machine) => machine.status, maxWidth: 60 },
  ]);
}

function conclude({ gone, left, isComplete }: PanicResult, fleet: string): void {
  const again = "Run drover panic again, or destroy them in Vast's console.";
  if (gone.length > 0) console.log(`Destroyed ${plural(gone.length, 'machine')}, which cost ${priceOf(gone)}.`);
  if (left.length > 0) {
    const names = left.map(({ name }) => name).join(', ');
    throw new DroverError('unavailable', `Not confirmed gone, at ${priceOf(left)}: ${names}. ${again}`);
  }
  if (!isComplete) {
    throw new DroverError('unavailable', `Vast gave no listing, so fleet "${fleet}" may still have machines. ${again}`);
  }
  console.log(`Vast lists no machine of fleet "${fleet}".`);
}

async function destroyAll(task: Panic, options: PanicOptions): Promise<void> {
  const { fleet } = task;
  const machines = await findMachines(task);
  if (machines === null || machines.length === 0) {
    conclude({ gone: [], left: [], isComplete: machines !== null }, fleet);
    return;
  }
  console.log(listing(machines));
  const question = `Destroy all of fleet "${fleet}", ${plural(machines.length, 'machine')} at ${priceOf(machines)}?`;
  await confirm(question, options).catch(() => {
    const how = process.stdin.isTTY ? '' : ' There is no terminal to ask on: to destroy them, add --yes.';
    throw new DroverError('refused', `No machine was destroyed.${how}`);
  });
  conclude(await destroyFleet(task, machines), fleet);
}

/** No failure to pause keeps the machines alive, but it does fail the command. */
export async function panic(options: PanicOptions): Promise<void> {
  const environment = readPanicEnvironment();
  for (const warning of environment.warnings) console.error(`Warning: ${warning}`);
  const task = panicOf(environment, options.patience);
  const pause = await pauseEveryHost(environment);
  const paused = (where: string): string => `Launching is paused ${where} until: drover resume`;
  console.log(
    'where' in pause ? paused(pause.where) : 'Launching may NOT be paused. drover tries that again at the end.',
  );

  // A create that was claimed just before the pause can still go out, and takes a moment to be listed.
  const quietFromMs = performance.now() + (environment.vast.pacing ? 15_000 : 0);
  const problems: string[] = [];
  await destroyAll({ ...task, quietFromMs }, options).catch((error: unknown) => problems.push(messageOf(error)));
  const late = 'doubt' in pause ? await pauseEveryHost(environment) : null;
  if (late !== null) {
    problems.push(
      'where' in late
        ? `${paused(late.where)}. Machines may have been rented until now: run drover panic again.`
        : `drover cannot be sure that launching is paused, so a worker may rent the fleet again.\n${late.doubt}\nStop every drover worker, or run drover panic again where VAST_MANAGER_URL or DATABASE_URL reaches the fleet.`,
    );
  }
  if (problems.length > 0) throw new DroverError('unavailable', problems.join('\n'));
}
