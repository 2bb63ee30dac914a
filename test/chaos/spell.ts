import { expect, it, onTestFailed } from 'vitest';
import { hasRealPostgres } from '../support/real-postgres.js';
import { runTrial } from './trial.js';

/** One seed of the chaos test, as a test. */
export function itComesThrough(how: string, options: Parameters<typeof runTrial>[1]) {
  it.skipIf(!hasRealPostgres)(
    `real processes come through a short spell of chaos, ${how} (needs a Postgres server)`,
    async () => {
      const log: string[] = [];
      onTestFailed(() => console.error(log.slice(-300).join('\n')));
      const { violations } = await runTrial(1, options, (line) => log.push(line));
      expect(violations).toEqual([]);
    },
    600_000,
  );
}
