import { setTimeout as sleep } from 'node:timers/promises';
import { minuteMs } from '../../domain/time.js';
import type { Random } from '../../sim/model/index.js';
import { crashes, type Mischief, marketMischief } from './mischief.js';
import type { Stage } from './stage.js';

const gapMs = 500;
const crashChance = 0.4;
const doubleCrashChance = 0.25;
const faultsPerRental = 3;
const longestStallMs = 3 * minuteMs;

/**
 * Causes overlapping faults until `count` have really struck, and answers with their names once all are over.
 * A drover that never gets to act breaks no rule, so the faults keep in step with the rentals on a machine of any speed.
 */
export async function wreakHavoc(stage: Stage, random: Random, count: number): Promise<string[]> {
  const struck: string[] = [];
  const underWay: Promise<unknown>[] = [];
  const errors: unknown[] = [];
  const rentals = (): number => stage.market.rentals().length;
  let atLastCrash = { rentals: 0, llmCalls: 0 };

  function cause(choices: Mischief[]): void {
    const { name, strike } = random.pick(choices, ({ weight }) => weight);
    stage.log(`chaos: ${name}`);
    const striking = Promise.resolve(strike(stage, random));
    underWay.push(striking.then((hasStruck) => hasStruck && struck.push(name)).catch((error) => errors.push(error)));
  }

  async function awaitProgress(): Promise<void> {
    for (const endMs = Date.now() + longestStallMs; struck.length >= faultsPerRental * rentals(); await sleep(50)) {
      if (Date.now() > endMs) throw new Error(`stalled: nothing was rented for ${longestStallMs / minuteMs} minutes`);
    }
  }

  try {
    while (struck.length < count && errors.length === 0) {
      await awaitProgress();
      const hasRecovered = rentals() > atLastCrash.rentals && stage.llm.calls > atLastCrash.llmCalls + 1;
      if (hasRecovered && random.chance(crashChance)) {
        atLastCrash = { rentals: rentals(), llmCalls: stage.llm.calls };
        cause(crashes);
        if (random.chance(doubleCrashChance)) cause(crashes);
      } else cause(marketMischief);
      await sleep(random.between(0, 2 * gapMs));
    }
  } finally {
    stage.market.clearFaults();
    await Promise.all(underWay);
  }
  if (errors.length > 0) throw errors[0];
  return struck;
}
