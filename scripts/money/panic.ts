import { setTimeout as sleep } from 'node:timers/promises';
import { DroverError, messageOf } from '../../domain/errors.js';
import { formatDph, oneLine, plural } from '../../domain/format.js';
import type { MarketName } from '../../domain/market/markets.js';
import { describeGpus } from '../../domain/market/offer.js';
import type { Machine, Provider } from '../../domain/market/provider.js';
import { readDuration } from '../../domain/quantities.js';
import { destroyFleet, findMachines, type Panic, type PanicResult } from '../../operations/budget/panic.js';
import { type PanicEnvironment, readPanicEnvironment } from '../../workers/environment.js';
import type { MarketAccess } from '../../workers/market-environment.js';
import { createMarkets, keylessMarkets } from '../../workers/markets/index.js';
import { confirm, type YesOption } from '../client/confirm.js';
import { table } from '../client/table.js';
import { pauseEveryHost } from './panic-pause.js';
import { readRecords } from './panic-records.js';
import { judgeDestroys, judgeUnseen, priceOf, type Verdict } from './panic-verdict.js';

export interface PanicOptions extends YesOption {
  patience: string;
}

/** The longest that the question waits for a market that has not answered once. */
const questionWaitMs = 3000;

const accessTo = (environment: PanicEnvironment, { name }: Provider): MarketAccess => environment[name as MarketName];

/** One for each market that has a key. */
function panicsOf(environment: PanicEnvironment, patience: string): Panic[] {
  const seconds = readDuration(patience);
  if (seconds === null || seconds < 1) {
    throw new DroverError('invalid', `--patience "${oneLine(patience, 40)}" must be 1s or more, such as 90s or 5m.`);
  }
  const told = new Set<string>();
  return createMarkets(environment, { timeoutMs: 15_000 }).map((market) => ({
    market,
    fleet: environment.fleet,
    patienceMs: seconds * 1000,
    pauseMs: accessTo(environment, market).pacing ? 3000 : 250,
    onGone: (machine) => console.log(`${machine.name} is gone.`),
    onProblem(message) {
      if (!told.has(message)) console.error(message);
      told.add(message);
    },
  }));
}

function listing(machines: readonly Machine[]): string {
  return table(machines, [
    { title: 'machine', cell: (machine) => machine.name },
    { title: 'gpu', cell: (machine) => describeGpus(machine.offer) },
    { title: 'price', cell: ({ dph }) => (dph === null ? null : formatDph(dph)), align: 'right' },
    { title: 'status', cell: (machine) => machine.status, maxWidth: 60 },
  ]);
}

async function ask(fleet: string, machines: readonly Machine[], awaited: readonly Provider[]): Promise<void> {
  const others = awaited.map(({ words }) => `, and any that ${words.title} has yet to list`).join('');
  const question = `Destroy all of fleet "${fleet}", ${plural(machines.length, 'machine')} at ${priceOf(machines)}${others}?`;
  await confirm(question, {}).catch(() => {
    const how = process.stdin.isTTY ? '' : ' There is no terminal to ask on: to destroy them, add --yes.';
    throw new DroverError('refused', `No machine was destroyed.${how}`);
  });
}

/** Each market goes at its own pace, and they share only the question. Null stands for one that gave no listing. */
async function destroyAll(tasks: readonly Panic[], { yes }: YesOption): Promise<(PanicResult | null)[]> {
  const declined = new AbortController();
  const found = new Map<Provider, Machine[]>();
  const searches = tasks.map((task) => {
    let onMiss = (): void => {};
    const missed = new Promise<void>((resolve) => {
      onMiss = resolve;
    });
    const finding = findMachines({ ...task, signal: declined.signal }, onMiss).then((machines) => {
      if (machines === null) return null;
      found.set(task.market, machines);
      if (machines.length > 0) console.log(listing(machines));
      return machines;
    });
    return { task, finding, answered: Promise.race([missed, finding]) };
  });

  async function askOnce(fleet: string): Promise<void> {
    const answered = Promise.all(searches.map((each) => each.answered));
    await Promise.race([answered, sleep(questionWaitMs, null, { ref: false })]);
    const awaited = tasks.map(({ market }) => market).filter((market) => !found.has(market));
    await ask(fleet, [...found.values()].flat(), awaited);
  }

  let consent = yes ? Promise.resolve() : undefined;
  return Promise.all(
    searches.map(async ({ task, finding }) => {
      const machines = await finding;
      if (machines === null) return null;
      if (machines.length === 0) return { gone: [], left: [], isComplete: true };
      consent ??= askOnce(task.fleet);
      await consent;
      return destroyFleet(task, machines);
    }),
  ).finally(() => declined.abort());
}

/** Says what came of each market, and fails with every doubt. */
async function conclude(
  environment: PanicEnvironment,
  tasks: readonly Panic[],
  results: readonly (PanicResult | null)[],
): Promise<void> {
  const { fleet } = environment;
  const gone = results.flatMap((result) => result?.gone ?? []);
  if (gone.length > 0) console.log(`Destroyed ${plural(gone.length, 'machine')}, which cost ${priceOf(gone)}.`);
  const keyless = keylessMarkets(environment);
  const records = keyless.length > 0 || results.includes(null) ? await readRecords(environment) : null;
  const verdicts: Verdict[] = [
    ...tasks.map(({ market }, at) =>
      results[at]
        ? judgeDestroys(market, fleet, results[at])
        : judgeUnseen(market, fleet, `${market.words.title} gave no listing`, records),
    ),
    ...keyless.map((market) => {
      const { problem } = accessTo(environment, market);
      if (problem !== undefined) console.error(problem);
      return judgeUnseen(
        market,
        fleet,
        problem === undefined ? null : `${market.words.title} was not looked at`,
        records,
      );
    }),
  ];
  for (const { text, isDoubt } of verdicts) if (!isDoubt) console.log(text);
  const doubts = verdicts.filter(({ isDoubt }) => isDoubt).map(({ text }) => text);
  if (doubts.length > 0) throw new DroverError('unavailable', doubts.join('\n'));
}

/** No failure to pause keeps the machines alive, but it does fail the command. */
export async function panic(options: PanicOptions): Promise<void> {
  const environment = readPanicEnvironment();
  for (const warning of environment.warnings) console.error(`Warning: ${warning}`);
  const tasks = panicsOf(environment, options.patience);
  const pause = await pauseEveryHost(environment);
  const paused = (where: string): string => `Launching is paused ${where} until: drover resume`;
  console.log(
    'where' in pause ? paused(pause.where) : 'Launching may NOT be paused. drover tries that again at the end.',
  );

  // A create that was claimed just before the pause can still go out, and takes a moment to be listed.
  const timed = tasks.map((task) => ({
    ...task,
    quietFromMs: performance.now() + (accessTo(environment, task.market).pacing ? 15_000 : 0),
  }));
  const problems: string[] = [];
  await destroyAll(timed, options)
    .then((results) => conclude(environment, tasks, results))
    .catch((error: unknown) => problems.push(messageOf(error)));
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
