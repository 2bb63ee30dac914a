import { type Command, InvalidArgumentError, Option } from 'commander';
import { marketNames } from '../../domain/market/markets.js';
import type { SimFlags } from '../serving/sim.js';

function wholeNumberUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\s*\d+\s*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from 0 to ${most}.`);
  };
}

export function register(program: Command): void {
  program
    .command('sim')
    .description('serve a simulated market on loopback')
    .addOption(new Option('--market <name>', 'whose API to serve').choices(marketNames).default('vast'))
    .option('--port <number>', 'the port to listen on; 0 takes a free one', wholeNumberUpTo(65_535), 0)
    .option('--offers <file>', 'a saved search of Vast, instead of generated offers')
    .option('--seed <number>', 'decides the generated offers and how each machine fares', wholeNumberUpTo(2 ** 32), 1)
    .option(
      '--mishaps',
      'let some machines hang, fail their benchmark, vanish, be outbid or lose their GPUs while parked',
    )
    .option('--limits', "enforce the market's rate limits, and Vast's daily search quota")
    .option('--fault <faults...>', 'spoil the first calls that a fault fits, such as create-then-502 or outage=20')
    .addOption(
      new Option(
        '--run-commands',
        "run each rental's real bootstrap, and so the fleet's commands, on this computer",
      ).conflicts('mishaps'),
    )
    .action(async (flags: SimFlags) => (await import('../serving/sim.js')).serveSimulator(flags));
}
