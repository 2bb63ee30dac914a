import { formatUsd, formatUsdEach, plural } from '../../domain/format.js';
import { describeEarnings } from '../../domain/spend/earnings.js';
import {
  chargedBy,
  type MarketCharges,
  type SpendGrouping,
  type SpendReport,
  type SpendRow,
  spendGroupings,
} from '../../domain/spend/report.js';
import { levers } from '../../domain/spend/savings.js';
import { toIso } from '../../domain/time.js';
import { defaultUnit, unitWords } from '../../domain/unit.js';
import { describeSaving } from '../../domain/views/prices.js';
import { relativeTime, utcTime } from '../client/output.js';
import { type Column, type Field, fields, table } from '../client/table.js';

/** For the tables other than the days', when all four are shown. */
const dearestShown = 10;

const usdOrNothing = (usd: number | null | undefined, format = formatUsd): string | null =>
  usd == null ? null : format(usd);
const percent = (share: number): string => `${Math.round(share * 1000) / 10}%`;
const figure = (title: string, cell: Column<SpendRow>['cell']): Column<SpendRow> => ({ title, cell, align: 'right' });

const earningsColumns = [
  figure('revenue', (row) => usdOrNothing(row.revenue_usd)),
  figure('margin', (row) => usdOrNothing(row.margin_usd)),
  figure('break-even', (row) => usdOrNothing(row.break_even_usd, formatUsdEach)),
];

function spendTable(
  grouping: SpendGrouping,
  rows: readonly SpendRow[],
  { total, markets = [] }: SpendReport,
  unit: string,
): string {
  const { one, many } = unitWords(unit);
  const hasHardware = rows.some((row) => row.hardware !== '');
  return table(rows, [
    { title: grouping === 'gpu' ? 'gpu model' : grouping, cell: (row) => row.key },
    ...(hasHardware ? [{ title: 'hardware', cell: (row: SpendRow) => row.hardware }] : []),
    figure('hours', (row) => row.hours.toFixed(1)),
    figure('gpu', (row) => formatUsd(row.gpu_usd)),
    figure('disk', (row) => formatUsd(row.disk_usd)),
    figure('download', (row) => formatUsd(row.download_usd)),
    figure('total', (row) => formatUsd(row.usd)),
    ...markets.map(({ name }) => figure(name, (row) => usdOrNothing(chargedBy(name, row)))),
    figure('wasted', (row) => percent(row.wasted_share)),
    ...(total.proofs !== null
      ? [
          figure(many, (row) => row.proofs),
          figure(`per ${one}`, (row) => usdOrNothing(row.usd_per_proof, formatUsdEach)),
        ]
      : []),
    ...(total.revenue_usd != null ? earningsColumns : []),
  ]);
}

function periodOf({ from, to }: SpendReport): string {
  const isWholeDays = [from, to].every((at) => at.endsWith('T00:00:00.000Z'));
  if (!isWholeDays) return `${utcTime(from)} to ${utcTime(to)}`;
  return `${from.slice(0, 10)} to ${toIso(Date.parse(to) - 1).slice(0, 10)}, UTC`;
}

function describeCharges({ name, read_at }: MarketCharges, { total, markets = [] }: SpendReport): string {
  const usd = chargedBy(name, total);
  const ledger = markets.length > 1 ? ` (the ledger has ${formatUsd(total.markets?.[name]?.usd ?? 0)})` : '';
  if (usd === null) return `not known${ledger}: it needs whole UTC days whose charges have been read`;
  return formatUsd(usd) + ledger + (read_at === null ? '' : `, read ${relativeTime(read_at)}`);
}

function summary(report: SpendReport, unit: string): string {
  const { total, markets = [] } = report;
  const perProof = total.usd_per_proof === null ? '' : ` at ${formatUsdEach(total.usd_per_proof)} each`;
  return fields([
    ['Period', periodOf(report)],
    ['Spent', `${formatUsd(total.usd)} on ${plural(total.rentals, 'rental')}`],
    ...markets.map((market): Field => [`${market.title} charged`, describeCharges(market, report)]),
    ['Wasted', `${formatUsd(total.wasted_usd)} (${percent(total.wasted_share)}) on machines that never ran`],
    ...levers.flatMap((lever): Field[] => {
      const figures = report.savings?.[lever];
      const saving = figures && describeSaving(lever, figures);
      return saving ? [[saving.title, `${saving.outcome}: ${saving.detail}`]] : [];
    }),
    [unitWords(unit).Many, total.proofs !== null && `${total.proofs} completed${perProof}`],
    ['Earnings', report.revenue_per_proof !== undefined && describeEarnings(total, unit)],
    ...markets.flatMap(({ title, other_usd, problem }): Field[] => [
      ['Not this fleet', other_usd > 0 && `${formatUsd(other_usd)} for the account's other machines on ${title}`],
      ['Problem', problem],
    ]),
  ]);
}

export function describeSpend(report: SpendReport, unit = defaultUnit): string {
  const isOverview = Object.keys(report.by).length > 1;
  const tables = spendGroupings.flatMap((grouping) => {
    const rows = report.by[grouping] ?? [];
    if (rows.length === 0) return [];
    const shown = isOverview && grouping !== 'day' ? rows.slice(0, dearestShown) : rows;
    const rest = rows.length > shown.length ? `\n${rows.length - shown.length} more: add --by ${grouping}` : '';
    return [spendTable(grouping, shown, report, unit) + rest];
  });
  return [summary(report, unit), ...tables].join('\n\n');
}
