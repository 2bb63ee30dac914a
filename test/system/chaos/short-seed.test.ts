import { expect, it, onTestFailed } from 'vitest';
import { runTrial } from '../../chaos/trial.js';
import { hasRealPostgres } from '../../support/real-postgres.js';

it.skipIf(!hasRealPostgres)(
  'real processes come through a short spell of chaos (needs a Postgres server)',
  async () => {
    const log: string[] = [];
    onTestFailed(() => console.error(log.slice(-300).join('\n')));
    const { violations } = await runTrial(1, 15, (line) => log.push(line));
    expect(violations).toEqual([]);
  },
  600_000,
);
