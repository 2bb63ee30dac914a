import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { formatUsd, formatUsdEach } from '../../domain/format.js';
import { rankOf } from '../../domain/instance/lifecycle.js';
import { countryCodeOf, describeGpus } from '../../domain/market/offer.js';
import type { UnitWords } from '../../domain/unit.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import { shownDph } from '../../domain/views/prices.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { useUnit } from '../data/unit.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { formatCents, shown, unknown } from '../parts/figures.js';
import { Ago } from '../parts/time.js';
import { ActionMenu } from './actions.js';
import { hasFailedBenchmark, Rate, rateOf } from './rate.js';
import { StateTags, TimeLeft } from './state.js';

/** Until the market has given an id the label is a whole uuid. */
export const shortLabel = ({ label, uuid }: InstanceView): string => (label === uuid ? uuid.slice(0, 8) : label);

const timeLeftOf = ({ state_since, deadline_at }: InstanceView): ReactElement | null =>
  deadline_at ? <TimeLeft since={state_since} deadline={deadline_at} /> : null;

const marketColumn: Column<InstanceView> = { title: 'Market', from: 'lg', sortBy: marketTitleOf, cell: marketTitleOf };

const columnsIn = (unit: UnitWords, hasMarkets: boolean): Column<InstanceView>[] => [
  {
    title: 'Instance',
    sortBy: (row) => row.label,
    cell: (row) => (
      <>
        <Link href={`/instances/${row.uuid}`}>{shortLabel(row)}</Link>
        <div className="muted cut mantine-hidden-from-sm">{describeGpus(row.offer)}</div>
      </>
    ),
  },
  {
    title: 'Stage',
    width: 180,
    sortBy: (row) => rankOf(row.state),
    cell: (row) => (
      <>
        <StateTags instance={row} />
        <div className="muted mantine-hidden-from-sm">
          {timeLeftOf(row) ??
            ((row.state === 'running' || hasFailedBenchmark(row)) && <Rate instance={row} unit={unit.perHour} />)}
        </div>
      </>
    ),
  },
  {
    title: 'Timeout',
    from: 'sm',
    width: 130,
    sortBy: (row) => row.deadline_at,
    cell: (row) => timeLeftOf(row) ?? <span className="muted">{unknown}</span>,
  },
  {
    title: 'GPUs',
    from: 'sm',
    sortBy: (row) => row.offer.gpu_name,
    cell: (row) => <div className="cut">{describeGpus(row.offer)}</div>,
  },
  ...(hasMarkets ? [marketColumn] : []),
  {
    title: 'Host',
    from: 'lg',
    sortBy: ({ offer }) => `${countryCodeOf(offer) ?? offer.location} ${offer.machine_id}`,
    cell: ({ offer }) => (
      <div className="cut" title={offer.location}>
        {countryCodeOf(offer) ?? offer.location} <span className="muted">{offer.machine_id}</span>
      </div>
    ),
  },
  {
    title: `${unit.Many}/h`,
    kind: 'number',
    from: 'sm',
    sortBy: rateOf,
    cell: (row) => <Rate instance={row} />,
  },
  {
    title: '$/h',
    kind: 'number',
    sortBy: shownDph,
    cell: (row) => (
      <>
        {formatUsd(shownDph(row))}
        {row.usd_per_proof !== null && (
          <div className="muted mantine-hidden-from-sm">{formatUsdEach(row.usd_per_proof)}</div>
        )}
      </>
    ),
  },
  {
    title: `$/${unit.one}`,
    kind: 'number',
    from: 'sm',
    sortBy: (row) => row.usd_per_proof,
    cell: (row) => shown(row.usd_per_proof, formatUsdEach),
  },
  {
    title: 'Spent',
    kind: 'number',
    from: 'md',
    sortBy: (row) => row.cost_usd,
    cell: (row) => (
      <span title="By drover's own count, in which the download is an estimate">{formatCents(row.cost_usd)}</span>
    ),
  },
  {
    title: 'Launched',
    width: 120,
    kind: 'number',
    from: 'md',
    sortBy: (row) => -Date.parse(row.launched_at),
    cell: (row) => <Ago at={row.launched_at} />,
  },
  { title: 'Actions', kind: 'controls', cell: (row) => <ActionMenu instance={row} /> },
];

interface InstanceTableProps {
  name: string;
  rows: InstanceView[];
  empty: string;
  pageSize?: number;
}

export function InstanceTable(props: InstanceTableProps): ReactElement {
  const columns = columnsIn(useUnit(), new Set(props.rows.map(marketTitleOf)).size > 1);
  return <DataTable {...props} columns={columns} keyOf={(row) => row.uuid} />;
}
