import type { Command } from 'commander';
import type { ServingCommand } from '../serving/serve.js';

const descriptions: Record<ServingCommand, string> = {
  up: 'run the API, the dashboard and the worker; the demo when nothing real is configured',
  demo: 'run drover on a simulated market, in a data folder of its own',
  api: 'run only the operator API, the dashboard and the node API',
  worker: 'run only the worker',
};

export function register(program: Command): void {
  for (const name of Object.keys(descriptions) as ServingCommand[]) {
    program
      .command(name)
      .description(descriptions[name])
      .action(async () => (await import('../serving/serve.js')).serve(name));
  }
}
