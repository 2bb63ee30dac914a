import { expect, it, onTestFailed } from 'vitest';
import { runTrial } from '../chaos/trial.js';
import { hasRealPostgres } from '../support/real-postgres.js';

it.skipIf(!hasRealPostgres).each([
  ['split over hosts, with a restore and a panic', { split: true, faults: 1 }],
  ["with production's pacing and a daily limit", { paced: true, faults: 15 }],
])(
  'real processes come through a short spell of chaos, %s (needs a Postgres server)',
  async (_how, options) => {
    const log: string[] = [];
    onTestFailed(() => console.error(log.slice(-300).join('\n')));
    const { violations } = await runTrial(1, options, (line) => log.push(line));
    expect(violations).toEqual([]);
  },
  600_000,
);
