import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../sim/model/index.js';
import { rentalsOn } from './markets.js';
import { crashes, type Mischief, marketMischief } from './mischief.js';
import { insist } from './patience.js';
import type { Stage } from './stage.js';

const crashChance = 0.4;
const doubleCrashChance = 0.25;
const faultsPerRental = 3;

/**
 * Causes overlapping faults until `isEnough` of them have really struck, and answers with their names once all are over.
 * A drover that never gets to act breaks no rule, so the faults keep in step with the rentals on a machine of any speed.
 */
export async function wreakHavoc(
  stage: Stage,
  random: Random,
  isEnough: (struck: number) => boolean,
): Promise<string[]> {
  const struck: string[] = [];
  const underWay: Promise<unknown>[] = [];
  const errors: unknown[] = [];
  const rentals = (): number => rentalsOn(...stage.markets).length;
  let atLastCrash = { rentals: 0, llmCalls: 0 };

  function cause(choices: Mischief[]): void {
    const { name, strike } = random.pick(choices, ({ weight }) => weight);
    stage.log(`chaos: ${name}`);
    const striking = Promise.resolve(strike(stage, random));
    underWay.push(striking.then((hasStruck) => hasStruck && struck.push(name)).catch((error) => errors.push(error)));
  }

  try {
    while (!isEnough(struck.length) && errors.length === 0) {
      await insist('a rental', () => struck.length < faultsPerRental * rentals());
      const hasRecovered = rentals() > atLastCrash.rentals && stage.llm.calls > atLastCrash.llmCalls + 1;
      if (hasRecovered && random.chance(crashChance)) {
        atLastCrash = { rentals: rentals(), llmCalls: stage.llm.calls };
        cause(crashes);
        if (random.chance(doubleCrashChance)) cause(crashes);
      } else cause(marketMischief);
      await sleep(random.between(0, 2 * stage.pace.faultGapMs));
    }
  } finally {
    for (const market of stage.markets) market.clearFaults();
    await Promise.all(underWay);
  }
  if (errors.length > 0) throw errors[0];
  return struck;
}
