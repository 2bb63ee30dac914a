import { type Command, InvalidArgumentError, Option } from 'commander';
import type { BacktestFlags } from '../backtest/run.js';
import { wholeNumber } from '../client/arguments.js';

const mostSeeds = 100;
const ownFlags = ['config', 'offers', 'demand', 'history'];

function seedCount(text: string): number {
  if (wholeNumber(text) > mostSeeds) throw new InvalidArgumentError(`It must be at most ${mostSeeds}.`);
  return wholeNumber(text);
}

export function register(program: Command): void {
  program
    .command('backtest')
    .description("play a simulated week with the planner and with its rivals' rules, and compare the cost per task")
    .addOption(
      new Option(
        '--scenario <names...>',
        'of steady, changing, tight, daily, campaigns and drought (default: all)',
      ).conflicts(ownFlags),
    )
    .option(
      '--market <names...>',
      'of vast, foreign, gpu-bound, costly-downloads, duds, short-lives and thin (default: all, or vast for your own scenario)',
    )
    .addOption(
      new Option(
        '--levers',
        'show what bids and parking save, over a range of outbidding and of refused starts',
      ).conflicts([...ownFlags, 'scenario', 'market']),
    )
    .addOption(new Option('--cold-start', 'begin with no history of demand').conflicts(ownFlags))
    .option('--seed <number>', 'the first seed', wholeNumber, 1001)
    .option('--seeds <count>', 'how many seeds to play (default: 3, or 1 with several markets)', seedCount)
    .option('--config <file>', 'your own scenario: a fleet file')
    .option('--offers <file>', 'your own scenario: a saved offer search')
    .option('--demand <file>', 'your own scenario: demand as CSV, or a saved GET /api/demand')
    .addOption(
      new Option('--history', "your own scenario: the running drover's last week of demand").conflicts('demand'),
    )
    .option('--report <file>', 'where to write the HTML report', 'drover-backtest.html')
    .option('--no-report', 'write no report')
    .option('--json', 'print the figures as JSON')
    .action(async (flags: BacktestFlags) => (await import('../backtest/run.js')).runBacktest(flags));
}
