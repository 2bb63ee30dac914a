import { access, constants, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { type Backtest, compare } from '../../sim/backtest/compare.js';
import { leverPolicies } from '../../sim/backtest/levers.js';
import { policies } from '../../sim/backtest/policies/index.js';
import { reportPage } from '../../sim/backtest/report/page.js';
import {
  headline,
  marketColumns,
  scenarioTitle,
  scoreColumns,
  verdictColumns,
} from '../../sim/backtest/report/wording.js';
import { jsonText } from '../client/output.js';
import { colours, table } from '../client/table.js';
import { type ScenarioFlags, scenariosFor } from './scenarios.js';

export interface BacktestFlags extends ScenarioFlags {
  seed: number;
  seeds?: number;
  report: string | false;
  json?: boolean;
}

const alignedRight = <Column>(columns: readonly Column[]): (Column & { align: 'right' })[] =>
  columns.map((column) => ({ ...column, align: 'right' }));

function describeBacktest(backtest: Backtest): string {
  const sections = backtest.comparisons.map((each) => {
    const rows = table(each.scores, [{ title: 'policy', cell: ({ policy }) => policy }, ...alignedRight(scoreColumns)]);
    return `${colours.bold(scenarioTitle(each, backtest))}: ${each.description}\n${rows}`;
  });
  const verdicts = table(backtest.comparisons, [
    { title: 'scenario', cell: (each) => scenarioTitle(each, backtest) },
    ...alignedRight(verdictColumns),
  ]);
  const markets = table(backtest.markets, [
    { title: 'market', cell: ({ market }) => market },
    ...alignedRight(marketColumns),
  ]);
  return [...sections, verdicts, markets, headline(backtest)].join('\n\n');
}

/** On a terminal each step replaces the last. */
function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
  else if (text !== '') console.error(text);
}

const unwritable = (path: string) => (error: unknown) => {
  throw new DroverError('invalid', `Cannot write the report to ${oneLine(path)}: ${oneLine(messageOf(error))}`);
};

export async function runBacktest(flags: BacktestFlags): Promise<void> {
  const scenarios = await scenariosFor(flags);
  const reportPath = flags.report === false ? null : resolve(flags.report);
  if (reportPath !== null) await access(dirname(reportPath), constants.W_OK).catch(unwritable(reportPath));

  const isOneMarket = new Set(scenarios.map(({ market }) => market)).size === 1;
  const seeds = Array.from({ length: flags.seeds ?? (isOneMarket ? 3 : 1) }, (_, index) => flags.seed + index);
  let step = 0;
  const backtest = compare(scenarios, flags.levers ? leverPolicies : policies, seeds, ({ name, market }, seed) => {
    showProgress(
      `[${++step}/${scenarios.length * seeds.length}] ${name}${isOneMarket ? '' : ` in ${market}`}, seed ${seed}`,
    );
  });
  showProgress('');

  const comparisons = backtest.comparisons.map(({ moments: _moments, ...figures }) => figures);
  console.log(flags.json ? jsonText({ ...backtest, comparisons }) : describeBacktest(backtest));
  if (reportPath === null) return;
  await writeFile(reportPath, reportPage(backtest)).catch(unwritable(reportPath));
  console.error(`Report with plots: ${oneLine(reportPath)}`);
}
