import { expect, it, onTestFailed } from 'vitest';
import { runTrial } from '../chaos/trial.js';
import { hasRealPostgres } from '../support/real-postgres.js';

it.skipIf(!hasRealPostgres).each([
  ['unpaced', false],
  ["with production's pacing and a daily limit", true],
])(
  'real processes come through a short spell of chaos, %s (needs a Postgres server)',
  async (_how, paced) => {
    const log: string[] = [];
    onTestFailed(() => console.error(log.slice(-300).join('\n')));
    const { violations } = await runTrial(1, { faults: 15, paced }, (line) => log.push(line));
    expect(violations).toEqual([]);
  },
  600_000,
);
