import { setFlagsFromString } from 'node:v8';
import { DroverError } from '../../domain/errors.js';
import { readEnvironment } from '../../workers/environment.js';
import { startProcess } from '../../workers/process.js';
import { runUntilStopped } from './run.js';

export type ServingCommand = 'up' | 'demo' | 'api' | 'worker';

export async function serve(command: ServingCommand): Promise<never> {
  const environment = readEnvironment();
  // Where memory is plentiful V8 lets a heap grow severalfold between collections, which costs a large fleet 300 MB.
  if (command !== 'api') setFlagsFromString('--heap-growing-percent=30');
  if (command === 'demo' || (command === 'up' && environment.wantsDemo)) {
    const { startDemo } = await import('./demo.js');
    return runUntilStopped(() => startDemo(environment));
  }
  if (command === 'up') return runUntilStopped(() => startProcess({ environment, roles: ['api', 'worker'] }));
  if (environment.databaseUrl === null || environment.temporal.address === null) {
    throw new DroverError(
      'invalid',
      `drover ${command} needs both DATABASE_URL and TEMPORAL_ADDRESS. For the embedded servers run: drover up`,
    );
  }
  return runUntilStopped(() => startProcess({ environment, roles: [command] }));
}
