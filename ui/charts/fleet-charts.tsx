import { SegmentedControl } from '@mantine/core';
import { useLocalStorage } from '@mantine/hooks';
import { type ReactElement, useMemo } from 'react';
import type uPlot from 'uplot';
import type { Sample, Series } from '../../domain/views/page-data.js';
import { storageKey } from '../data/base-path.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { useUnit } from '../data/unit.js';
import { formatCents, formatPace } from '../parts/figures.js';
import { Loaded } from '../parts/loaded.js';
import { Empty, Panel } from '../parts/panel.js';
import { formatMoment } from '../parts/time.js';
import { Chart } from './chart.js';
import { type Line, markLooks } from './plot.js';
import { pointsOf } from './points.js';

type FigureLine = Line & { figure: Exclude<keyof Sample, 'at'> };

const capacityLines: FigureLine[] = [
  { name: 'Running', figure: 'running_proofs_hr', tone: 'green', look: 'area' },
  { name: 'With starting', figure: 'projected_proofs_hr', tone: 'green', look: 'dashed' },
  { name: 'Goal', figure: 'goal_proofs_hr', tone: 'gray', look: 'line' },
  { name: 'Demand', figure: 'demand_proofs_hr', tone: 'orange', look: 'line' },
];

const spendLines: FigureLine[] = [
  { name: 'Spend', figure: 'dph', tone: 'blue', look: 'area' },
  { name: 'Budget', figure: 'max_dph', tone: 'gray', look: 'line' },
];

const ranges = ['1h', '6h', '24h', '7d', '30d'];
const marksInTip = 4;

interface SeriesChartProps {
  title: string;
  series: Series;
  lines: FigureLine[];
  format: (value: number) => string;
}

function SeriesChart({ title, series, lines, format }: SeriesChartProps): ReactElement {
  const data = useMemo((): uPlot.AlignedData => {
    const points = pointsOf(series);
    const columns = lines.map(({ figure }) => points.map(({ sample }) => sample?.[figure] ?? null));
    return [points.map((point) => point.seconds), ...columns];
  }, [series, lines]);

  function describe(index: number): ReactElement {
    const atMs = (data[0][index] ?? 0) * 1000;
    const reachMs = (Date.parse(series.to) - (data[0][0] ?? 0) * 1000) / 100;
    const near = series.marks.filter((mark) => Math.abs(Date.parse(mark.at) - atMs) <= reachMs);
    return (
      <>
        <strong>{formatMoment(atMs)}</strong>
        {near.slice(0, marksInTip).map(({ at, kind, count, text }) => (
          <p key={kind + at} className="clamped">
            <span className="toned" data-tone={markLooks[kind].tone}>
              {markLooks[kind].glyph}
            </span>{' '}
            {text}
            {count > 1 && ` and ${count - 1} more`}
          </p>
        ))}
      </>
    );
  }

  return (
    <div>
      <h3>{title}</h3>
      <Chart label={`${title} over time`} {...{ lines, format, data, describe }} marks={series.marks} />
    </div>
  );
}

export function FleetCharts(): ReactElement {
  const { Many } = useUnit();
  const [range, setRange] = useLocalStorage({
    key: storageKey('range'),
    defaultValue: '6h',
    getInitialValueInEffect: false,
  });
  const series = useLive(['series', range], ['samples', 'settings'], () => client.series(range), {
    keepPrevious: true,
    everyMs: 15_000,
  });
  const key = (
    <ul className="legend">
      {Object.values(markLooks).map(({ name, tone, glyph }) => (
        <li key={name}>
          <span className="glyph" data-tone={tone} aria-hidden>
            {glyph}
          </span>
          {name}
        </li>
      ))}
    </ul>
  );
  const picker = <SegmentedControl aria-label="Period" data={ranges} value={range} onChange={setRange} />;
  return (
    <Panel title="History" note={key} controls={picker}>
      <Loaded query={series} height={230}>
        {(data) =>
          data.samples.length === 0 ? (
            <Empty>Nothing was recorded in this period.</Empty>
          ) : (
            <div className="columns wide-first">
              <SeriesChart title={`${Many} an hour`} series={data} lines={capacityLines} format={formatPace} />
              <SeriesChart title="Dollars an hour" series={data} lines={spendLines} format={formatCents} />
            </div>
          )
        }
      </Loaded>
    </Panel>
  );
}
