import { type Command, Option } from 'commander';
import { type SpendGrouping, type SpendReport, spendGroupings } from '../../domain/spend/report.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption } from '../client/output.js';
import { printInUnit } from '../client/unit.js';

interface SpendOptions extends JsonOption {
  from?: string;
  to?: string;
  by?: SpendGrouping;
  csv?: boolean;
}

async function spend(options: SpendOptions): Promise<void> {
  const { from, to } = options;
  const by = options.by ?? (options.csv ? 'day' : undefined);
  const report = await connect().request<SpendReport>('GET', '/api/spend', { query: { from, to, by, refresh: true } });
  if (options.csv) {
    const { spendCsv } = await import('../money/spend-csv.js');
    process.stdout.write(spendCsv(report, by ?? 'day'));
    return;
  }
  const { describeSpend } = await import('../money/spend-tables.js');
  await printInUnit(options, report, describeSpend);
}

export function register(program: Command): void {
  clientCommand(program, 'spend', "show what the fleet cost, beside each market's own figure")
    .option('--from <date>', 'the first UTC day or moment: 2026-01-31, "31 Jan", 2026-01, 7d (default: 30 days in all)')
    .option('--to <date>', 'the last, included (default: today)')
    .addOption(new Option('--by <grouping>', 'only this table, in full').choices(spendGroupings))
    .addOption(new Option('--csv', 'print one table as CSV, by day unless --by says otherwise').conflicts('json'))
    .action(spend);
}
