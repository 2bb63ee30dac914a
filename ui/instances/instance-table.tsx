import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { formatUsd, formatUsdEach } from '../../domain/format.js';
import { rankOf } from '../../domain/instance/lifecycle.js';
import { describeGpus } from '../../domain/market/offer.js';
import type { UnitWords } from '../../domain/unit.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import { shownDph } from '../../domain/views/prices.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { useUnit } from '../data/unit.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { formatCents, formatCount, shown, unknown } from '../parts/figures.js';
import { Ago } from '../parts/time.js';
import { ActionMenu } from './actions.js';
import { StateTags, TimeLeft } from './state.js';

/** The machines not yet confirmed gone, newest first. */
export const useLiveInstances = (): UseQueryResult<InstanceView[]> =>
  useLive(['instances', 'live'], ['instances', 'settings'], async () =>
    (await client.instances({ live: true, limit: 10_000 })).reverse(),
  );

/** Until the market has given an id the label is a whole uuid. */
export const shortLabel = ({ label, uuid }: InstanceView): string => (label === uuid ? uuid.slice(0, 8) : label);

const rateOf = (instance: InstanceView): number | null =>
  instance.observed_rate ?? instance.trusted_rate ?? instance.bench_rate;

const timeLeftOf = ({ state_since, deadline_at }: InstanceView): ReactElement | null =>
  deadline_at ? <TimeLeft since={state_since} deadline={deadline_at} /> : null;

const columnsIn = (unit: UnitWords): Column<InstanceView>[] => [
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
          {timeLeftOf(row) ?? (row.state === 'running' && `${shown(rateOf(row), formatCount)} ${unit.perHour}`)}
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
  { title: 'Market', from: 'lg', sortBy: marketTitleOf, cell: marketTitleOf },
  {
    title: 'Location',
    from: 'lg',
    sortBy: (row) => row.offer.location,
    cell: (row) => <div className="cut">{row.offer.location || unknown}</div>,
  },
  {
    title: `${unit.Many}/h`,
    kind: 'number',
    from: 'sm',
    sortBy: rateOf,
    cell: (row) => shown(rateOf(row), formatCount),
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
    cell: (row) => formatCents(row.cost_usd),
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
  const columns = columnsIn(useUnit());
  return <DataTable {...props} columns={columns} keyOf={(row) => row.uuid} />;
}
