import { stringify } from 'csv-stringify/sync';
import { oneLine } from '../../domain/format.js';
import type { Earnings } from '../../domain/spend/earnings.js';
import { chargedBy, type SpendFigures, type SpendGrouping, type SpendReport } from '../../domain/spend/report.js';
import { releasedMarket } from '../../domain/views/released.js';

const figures: Exclude<keyof SpendFigures, 'markets'>[] = [
  'rentals',
  'hours',
  'gpu_usd',
  'disk_usd',
  'download_usd',
  'usd',
  'vast_usd',
  'wasted_usd',
  'wasted_share',
  'proofs',
  'usd_per_proof',
];

const earningsFigures: (keyof Earnings)[] = ['revenue_usd', 'margin_usd', 'break_even_usd', 'uncounted_usd'];

/** Hosts name their own hardware, and a spreadsheet would run a name that starts like a formula. */
const asText = (text: string): string => oneLine(text).replace(/^[=+\-@＝＋－＠]/, "'$&");

/** Without a total, so that a column can be summed. An unknown figure is an empty cell. */
export function spendCsv(report: SpendReport, grouping: SpendGrouping): string {
  const hasHardware = grouping === 'instance' || grouping === 'host';
  // The released columns keep their places, so other markets' charges and the earnings come last.
  const others = (report.markets ?? []).map(({ name }) => name).filter((name) => name !== releasedMarket);
  const earnings = report.revenue_per_proof === undefined ? [] : earningsFigures;
  const rows = (report.by[grouping] ?? []).map((row) => [
    ...(hasHardware ? [row.key, row.hardware] : [row.key]).map(asText),
    ...figures.map((name) => row[name]),
    ...others.map((name) => chargedBy(name, row)),
    ...earnings.map((name) => row[name]),
  ]);
  const heading = [
    grouping,
    ...(hasHardware ? ['hardware'] : []),
    ...figures,
    ...others.map((name) => `${name}_usd`),
    ...earnings,
  ];
  // A spreadsheet set to semicolons or spaces would otherwise split a name into cells.
  return stringify([heading, ...rows], { quoted_match: /[; ]/ });
}
