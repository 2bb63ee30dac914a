import { setTimeout as sleep } from 'node:timers/promises';

/** drover or the floor: instances that each take a few reports, and one agent that hears of them all. */
export interface Subject {
  /** Adds instances, and answers with their numbers once they are idle. */
  grow(count: number): Promise<number[]>;
  /** Resolves when the report is answered. */
  report(instance: number): Promise<void>;
  /** Resolves, with the time at which it happened, when the agent's side has seen every report so far. */
  heard(): Promise<number>;
  /** Ends these instances. */
  retire(instances: number[]): Promise<void>;
}

const clients = 32;

export function show(measure: string, value: number, unit: string): void {
  console.log(
    `${measure.padEnd(64)}${value.toFixed(value < 10 && !Number.isInteger(value) ? 2 : 0).padStart(8)} ${unit}`,
  );
}

export async function inParallel<T>(
  items: readonly T[],
  each: (item: T) => Promise<unknown>,
  width = clients,
): Promise<void> {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of queue) await each(item);
    }),
  );
}

export async function until(isDone: () => boolean | Promise<boolean>, what: string, everyMs = 20): Promise<void> {
  const giveUpMs = Date.now() + 300_000;
  while (!(await isDone())) {
    if (Date.now() > giveUpMs) throw new Error(`Gave up waiting for ${what}.`);
    await sleep(everyMs);
  }
}

export const percentile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ?? Number.NaN;

/** The median time from one report, on an idle system, until the agent's side has it. The first ten warm up. */
export async function latencyMs(subject: Subject): Promise<number> {
  const instances = await subject.grow(25);
  const times: number[] = [];
  for (const instance of [...instances, ...instances]) {
    await sleep(300);
    const startMs = performance.now();
    await subject.report(instance);
    times.push((await subject.heard()) - startMs);
  }
  await subject.retire(instances);
  return percentile(times.slice(10), 0.5);
}

/** Each instance reports `rounds` times. The clock stops when the agent's side has heard the last. */
export async function transitionsPerSecond(subject: Subject, instances: number[], rounds: number): Promise<number> {
  const startMs = performance.now();
  for (let round = 0; round < rounds; round += 1) await inParallel(instances, (instance) => subject.report(instance));
  return (instances.length * rounds * 1000) / ((await subject.heard()) - startMs);
}
