import { DroverError, messageOf } from '../../domain/errors.js';
import { formatDph, oneLine, plural } from '../../domain/format.js';
import { describeGpus } from '../../domain/market/offer.js';
import type { Machine } from '../../domain/market/provider.js';
import { readDuration } from '../../domain/quantities.js';
import type { Overview } from '../../domain/views/replies.js';
import { destroyFleet, findMachines, type Panic, type PanicResult } from '../../operations/budget/panic.js';
import { leavePanicMarker, panicMarkerPath } from '../../operations/budget/panic-marker.js';
import { type Environment, readPanicEnvironment } from '../../workers/environment.js';
import { createMarkets } from '../../workers/markets/index.js';
import { confirm, type YesOption } from '../client/confirm.js';
import { connect } from '../client/connect.js';
import { table } from '../client/table.js';

export interface PanicOptions extends YesOption {
  patience: string;
}

const priceOf = (machines: readonly Machine[]): string =>
  formatDph(machines.reduce((sum, machine) => sum + (machine.dph ?? 0), 0));

function panicOf(environment: Pick<Environment, 'fleet' | 'vast'>, patience: string): Panic {
  const seconds = readDuration(patience);
  if (seconds === null || seconds < 1) {
    throw new DroverError('invalid', `--patience "${oneLine(patience, 40)}" must be 1s or more, such as 90s or 5m.`);
  }
  const [market] = createMarkets(environment, { timeoutMs: 15_000 });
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

/** A full or read-only disk must not keep the machines alive. */
async function mark(dataDir: string): Promise<boolean> {
  try {
    await leavePanicMarker(dataDir);
    return true;
  } catch (error) {
    console.error(`Cannot write ${panicMarkerPath(dataDir)}: ${messageOf(error)}`);
    return false;
  }
}

/** A drover with another data folder cannot see the marker, and would rent the fleet again. True if it is paused. */
async function pauseRunningDrover(fleet: string): Promise<boolean> {
  const timeoutMs = 3000;
  try {
    const client = connect();
    const overview = await client.request<Overview>('GET', '/api/overview', { timeoutMs });
    if (overview.fleet !== fleet || overview.demo) return false;
    if (overview.pauses.some((pause) => pause.kind === 'panic')) return true;
    await client.request('POST', '/api/pause', { body: { reason: 'drover panic was run' }, timeoutMs });
    return true;
  } catch {
    return false;
  }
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

async function pauseLaunching(fleet: string, dataDir: string): Promise<void> {
  const isMarked = await mark(dataDir);
  if (await pauseRunningDrover(fleet)) console.log('Launching is paused until: drover resume');
  else if (isMarked) console.log(`Any drover with the data folder ${dataDir} launches nothing until: drover resume`);
  else console.log('Launching is NOT paused. Stop drover, or it will rent the fleet again.');
}

export async function panic(options: PanicOptions): Promise<void> {
  const environment = readPanicEnvironment();
  const { fleet, dataDir } = environment;
  const task = panicOf(environment, options.patience);
  await pauseLaunching(fleet, dataDir);

  const machines = await findMachines(task);
  if (machines === null || machines.length === 0) {
    conclude({ gone: [], left: [], isComplete: machines !== null }, fleet);
    return;
  }
  console.log(listing(machines));
  const question = `Destroy all of fleet "${fleet}", ${plural(machines.length, 'machine')} at ${priceOf(machines)}?`;
  await confirm(question, options).catch(() => {
    const how = process.stdin.isTTY ? '' : ' There is no terminal to ask on: to destroy them, add --yes.';
    throw new DroverError(
      'refused',
      `No machine was destroyed, and launching stays paused until: drover resume.${how}`,
    );
  });
  conclude(await destroyFleet(task, machines), fleet);
}
