import { Button, SegmentedControl } from '@mantine/core';
import { type ReactElement, useMemo, useState } from 'react';
import type uPlot from 'uplot';
import { formatUsdEach, plural } from '../../domain/format.js';
import { dayOf, startOfDayMs } from '../../domain/spend/period.js';
import {
  chargedBy,
  type MarketCharges,
  type SpendGrouping,
  type SpendQuery,
  type SpendReport,
  type SpendRow,
  spendGroupings,
} from '../../domain/spend/report.js';
import { levers } from '../../domain/spend/savings.js';
import { dayMs } from '../../domain/time.js';
import type { UnitWords } from '../../domain/unit.js';
import { describeSaving } from '../../domain/views/prices.js';
import { Chart } from '../charts/chart.js';
import type { Line } from '../charts/plot.js';
import { useAction } from '../data/action.js';
import { isReadOnly, queryClient } from '../data/changes.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { useUnit } from '../data/unit.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { formatCents, formatCount, formatPercent, shown } from '../parts/figures.js';
import { Loaded } from '../parts/loaded.js';
import { Notice } from '../parts/notice.js';
import { Panel, View } from '../parts/panel.js';
import { Stat } from '../parts/stat.js';
import { Ago } from '../parts/time.js';
import { EarningsCards } from './earnings-cards.js';

const dearestShown = 200;

const readSpend = (query: SpendQuery): Promise<SpendReport> =>
  client.request('GET', '/api/spend', { query: { ...query, limit: dearestShown } });

const periods = [
  { value: 'today', label: 'Today' },
  { value: '6d', label: '7 days' },
  { value: '29d', label: '30 days' },
  { value: '89d', label: '90 days' },
];

const groupingNames: Record<SpendGrouping, string> = { day: 'Day', instance: 'Instance', host: 'Host', gpu: 'GPU' };

const dayLines: Line[] = [
  { name: 'Spent', tone: 'blue', look: 'bars' },
  { name: 'Of which wasted', tone: 'orange', look: 'bars' },
];

const earningDayLines: Line[] = [...dayLines, { name: 'Revenue', tone: 'green', look: 'points' }];

type Figure = Exclude<keyof SpendRow, 'key' | 'hardware' | 'markets'>;

function figureColumn(
  title: string,
  figure: Figure,
  format: (value: number) => string,
  from?: 'sm' | 'md',
): Column<SpendRow> {
  return { title, kind: 'number', from, sortBy: (row) => row[figure], cell: (row) => shown(row[figure], format) };
}

const chargesColumn = ({ name, title }: MarketCharges): Column<SpendRow> => ({
  title,
  kind: 'number',
  from: 'sm',
  sortBy: (row) => chargedBy(name, row),
  cell: (row) => shown(chargedBy(name, row), formatCents),
});

const earningsColumns: Column<SpendRow>[] = [
  figureColumn('Revenue', 'revenue_usd', formatCents, 'sm'),
  figureColumn('Margin', 'margin_usd', formatCents),
  figureColumn('Break-even', 'break_even_usd', formatUsdEach, 'md'),
];

const figureColumns = ({ markets = [], total }: SpendReport, unit: UnitWords): Column<SpendRow>[] => [
  figureColumn('Rentals', 'rentals', formatCount, 'md'),
  figureColumn('Hours', 'hours', (hours) => hours.toFixed(1), 'sm'),
  figureColumn('GPUs', 'gpu_usd', formatCents, 'md'),
  figureColumn('Disk', 'disk_usd', formatCents, 'md'),
  figureColumn('Download (est.)', 'download_usd', formatCents, 'md'),
  figureColumn('Total', 'usd', formatCents),
  ...markets.map(chargesColumn),
  // On a phone it gives way to the margin.
  figureColumn('Wasted', 'wasted_share', formatPercent, total.revenue_usd == null ? undefined : 'sm'),
  figureColumn(unit.Many, 'proofs', formatCount, 'sm'),
  figureColumn(`$/${unit.one}`, 'usd_per_proof', formatUsdEach),
  ...(total.revenue_usd == null ? [] : earningsColumns),
];

function Totals({ report: { total, savings, markets = [] } }: { report: SpendReport }): ReactElement {
  const { one, many } = useUnit();
  return (
    <div className="stats summary">
      <Stat name="Spent" value={formatCents(total.usd)}>
        <p>
          {plural(total.rentals, 'rental')}, {total.hours.toFixed(1)} machine-hours
        </p>
        {total.download_usd > 0 && <p>With an estimated {formatCents(total.download_usd)} for downloads</p>}
      </Stat>
      {markets.map(({ name, title, read_at, other_usd }) => (
        <Stat key={name} name={`Charged by ${title}`} value={shown(chargedBy(name, total), formatCents)}>
          <p>
            {read_at ? (
              <>
                Read <Ago at={read_at} />
              </>
            ) : (
              'Not read yet'
            )}
          </p>
          {markets.length > 1 && <p>The ledger has {formatCents(total.markets?.[name]?.usd ?? 0)}</p>}
          {other_usd > 0 && <p>And {formatCents(other_usd)} for other machines</p>}
        </Stat>
      ))}
      <Stat name="Wasted" value={formatCents(total.wasted_usd)} unit={formatPercent(total.wasted_share)}>
        <p>On machines that never ran</p>
      </Stat>
      {levers.map((lever) => {
        const figures = savings?.[lever];
        const saving = figures && describeSaving(lever, figures);
        return (
          saving && (
            <Stat key={lever} name={saving.title} value={saving.outcome}>
              <p>{saving.detail}</p>
            </Stat>
          )
        );
      })}
      <Stat name={`Real cost per ${one}`} value={shown(total.usd_per_proof, formatUsdEach)}>
        <p>
          {total.proofs === null
            ? `Nothing counts completed ${many}`
            : `${formatCount(total.proofs)} ${many} completed`}
        </p>
      </Stat>
    </div>
  );
}

function DailyChart({ report }: { report: SpendReport }): ReactElement | false {
  const isEarning = report.total.revenue_usd != null;
  const data = useMemo((): uPlot.AlignedData => {
    const firstMs = startOfDayMs(Date.parse(report.from));
    const days = Array.from(
      { length: Math.ceil((Date.parse(report.to) - firstMs) / dayMs) },
      (_, n) => firstMs + n * dayMs,
    );
    const rows = days.map((ms) => report.by.day?.find((row) => row.key === dayOf(ms)));
    const revenue = isEarning ? [rows.map((row) => row?.revenue_usd ?? null)] : [];
    return [
      days.map((ms) => ms / 1000),
      rows.map((row) => row?.usd ?? 0),
      rows.map((row) => row?.wasted_usd ?? 0),
      ...revenue,
    ];
  }, [report, isEarning]);
  const describe = (index: number): string => dayOf((data[0][index] ?? 0) * 1000);
  return (
    data[0].length > 1 &&
    report.total.usd > 0 && (
      <Panel title="By day" note="UTC">
        <Chart
          label="Dollars a day"
          lines={isEarning ? earningDayLines : dayLines}
          format={formatCents}
          data={data}
          describe={describe}
        />
      </Panel>
    )
  );
}

function Breakdown({ report }: { report: SpendReport }): ReactElement {
  const [by, setBy] = useState<SpendGrouping>('day');
  const unit = useUnit();
  const rows = report.by[by] ?? [];
  const omitted = report.omitted?.[by] ?? 0;
  const keyColumn: Column<SpendRow> = {
    title: groupingNames[by],
    sortBy: (row) => row.key,
    cell: ({ key, hardware }) => (
      <div className="cut">
        {key} <span className="muted">{hardware}</span>
      </div>
    ),
  };
  const choices = spendGroupings.map((value) => ({ value, label: groupingNames[value] }));
  return (
    <Panel
      title="Breakdown"
      note={
        omitted > 0
          ? `The dearest ${rows.length} of ${formatCount(rows.length + omitted)}. All: drover spend --by ${by}`
          : undefined
      }
      controls={<SegmentedControl aria-label="Group by" data={choices} value={by} onChange={setBy} />}
      flush
    >
      <DataTable
        name="Spend"
        rows={by === 'day' ? rows.toReversed() : rows}
        columns={[keyColumn, ...figureColumns(report, unit)]}
        keyOf={(row) => row.key}
        empty="Nothing was spent in this period."
      />
    </Panel>
  );
}

export function SpendView(): ReactElement {
  const [from, setFrom] = useState('29d');
  const spend = useLive(['spend', from], ['instances', 'settings'], () => readSpend({ from }), { keepPrevious: true });
  const reconcile = useAction('Could not read the charges', async () => {
    queryClient.setQueryData(['spend', from], await readSpend({ from, refresh: true }));
  });
  const controls = (
    <>
      <SegmentedControl aria-label="Period" data={periods} value={from} onChange={setFrom} />
      {!isReadOnly() && (
        <Button loading={reconcile.isPending} onClick={() => reconcile.mutate()}>
          Read the charges
        </Button>
      )}
    </>
  );
  return (
    <View title="Spend" controls={controls}>
      <Loaded query={spend}>
        {(report) => (
          <>
            {report.markets?.map(
              ({ name, problem }) =>
                problem && (
                  <Notice key={name} tone="orange">
                    {problem}
                  </Notice>
                ),
            )}
            <Totals report={report} />
            {report.revenue_per_proof !== undefined && (
              <EarningsCards figures={report.total} price={report.revenue_per_proof} />
            )}
            <DailyChart report={report} />
            <Breakdown report={report} />
          </>
        )}
      </Loaded>
    </View>
  );
}
