import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../../domain/errors.js';
import { formatDuration, plural } from '../../domain/format.js';
import { hasRealPostgres } from '../support/real-postgres.js';
import { runTrial, type TrialOptions, type Verdict } from './trial.js';

function readSeeds(text: string): number[] {
  const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(text.trim()) ?? [];
  const count = Number(last) - Number(first) + 1;
  if (!(count >= 1 && count <= 10_000)) throw new InvalidArgumentError('It must be a number, or a range such as 1-20.');
  return Array.from({ length: count }, (_, index) => Number(first) + index);
}

function readCount(text: string): number {
  if (/^[1-9]\d{0,2}$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1 to 999.');
}

async function runSeed(seed: number, options: TrialOptions, keepsLog: boolean): Promise<Verdict> {
  const folder = mkdtempSync(join(tmpdir(), `drover-chaos-seed-${seed}-`));
  const logFile = join(folder, 'log');
  const startedMs = Date.now();
  const verdict = await runTrial(seed, options, (line) => {
    appendFileSync(logFile, `${new Date().toISOString().slice(11, 23)} ${line}\n`);
  }).catch((error: unknown) => ({
    faults: [],
    rentals: 0,
    pods: 0,
    llmActions: 0,
    interruptions: {},
    violations: [messageOf(error)],
  }));
  const { faults, rentals, pods, llmActions, violations } = verdict;
  const counts = [
    plural(faults.length, 'fault'),
    `${plural(rentals, 'rental')} with ${plural(pods, 'pod')}`,
    plural(llmActions, 'LLM action'),
  ];
  const took = formatDuration((Date.now() - startedMs) / 1000);
  console.log(`seed ${seed}: ${violations.length === 0 ? 'clean' : 'FAILED'} (${counts.join(', ')}, ${took})`);
  for (const violation of violations.slice(0, 20)) console.log(`  ${violation}`);
  if (violations.length > 0 || keepsLog) console.log(`  The log is in ${logFile}`);
  else rmSync(folder, { recursive: true });
  return verdict;
}

function summarise(verdicts: Verdict[]): void {
  const faults = verdicts.flatMap((verdict) => verdict.faults);
  const clean = verdicts.filter(({ violations }) => violations.length === 0).length;
  console.log('\nFaults that struck:');
  for (const name of [...new Set(faults)].sort()) {
    console.log(`${String(faults.filter((each) => each === name).length).padStart(5)}  ${name}`);
  }
  const rentals = verdicts.reduce((sum, verdict) => sum + verdict.rentals, 0);
  const pods = verdicts.reduce((sum, verdict) => sum + verdict.pods, 0);
  console.log(
    `${clean} of ${plural(verdicts.length, 'seed')} clean, with ${plural(faults.length, 'fault')} and ${plural(rentals, 'rental')} in all, ${pods} of them on RunPod.`,
  );
  const moves = new Map<string, number>();
  for (const [name, count] of verdicts.flatMap(({ interruptions }) => Object.entries(interruptions)))
    moves.set(name, (moves.get(name) ?? 0) + count);
  console.log(`Interruptions: ${[...moves].map(([name, count]) => `${count} ${name}`).join(', ')}.`);
  process.exitCode = clean === verdicts.length ? 0 : 1;
}

const program = new Command('npm run chaos --')
  .description("Run drover's real processes under random faults, and judge them by the simulators' books.")
  .option('--seed <number>', 'one seed (default: 1)', readSeeds)
  .option('--seeds <first-last>', 'a range of seeds', readSeeds)
  .option(
    '--faults <number>',
    'the random faults that must strike in each seed (default: 50, or 15 with --split)',
    readCount,
  )
  .option('--paced', "with production's pacing and offer cache, and with max_usd_per_day")
  .option('--split', 'as on several hosts: two APIs, outages between the parts, a restore and a panic')
  .option('--jobs <number>', 'the seeds that run at a time', readCount, 1)
  .option('--log', 'keep the log of a clean seed too')
  .parse();
const { seed, seeds, jobs, log, faults, ...setUp } = program.opts<
  Partial<TrialOptions> & { seed?: number[]; seeds?: number[]; jobs: number; log?: true }
>();
const options = { ...setUp, faults: faults ?? (setUp.split ? 15 : 50) };
if (!hasRealPostgres)
  program.error('The chaos test needs a Postgres server installed, such as the package postgresql.');
// An orderly exit ends the processes that were started.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

const verdicts: Verdict[] = [];
const queue = (seeds ?? seed ?? [1]).values();
await Promise.all(
  Array.from({ length: jobs }, async () => {
    for (const each of queue) verdicts.push(await runSeed(each, options, log ?? false));
  }),
);
summarise(verdicts);
