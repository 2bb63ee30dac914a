import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { commandScript } from '../../adapters/runner/script.js';

export { assembleRunner as runnerScript } from '../../adapters/runner/script.js';

export const runnerSteps = ['params', 'bench', 'run'] as const;

/** The step's command as it was when the instance was launched, or null when it was not set. */
export function commandFor({ spec }: InstanceRow, step: (typeof runnerSteps)[number]): string | null {
  const command = spec[`${step}_command`];
  return command ? commandScript(command) : null;
}
