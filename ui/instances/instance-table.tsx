import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { formatUsd } from '../../domain/format.js';
import { rankOf } from '../../domain/lifecycle.js';
import { describeGpus } from '../../domain/offer.js';
import type { InstanceView } from '../../domain/views.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { formatCents, formatCount, shown, unknown } from '../parts/figures.js';
import { Since } from '../parts/time.js';
import { ActionMenu } from './actions.js';
import { StateTags, TimeLeft } from './state.js';

/** The machines not yet confirmed gone, newest first. */
export const useLiveInstances = (): UseQueryResult<InstanceView[]> =>
  useLive(['instances', 'live'], ['instances', 'settings'], async () =>
    (await client.instances({ live: true, limit: 10_000 })).reverse(),
  );

/** Until Vast has given an id the label is a whole uuid. */
export const shortLabel = ({ label, uuid }: InstanceView): string => (label === uuid ? uuid.slice(0, 8) : label);

const rateOf = (instance: InstanceView): number | null => instance.observed_rate ?? instance.bench_rate;

const columns: Column<InstanceView>[] = [
  {
    title: 'Instance',
    sortBy: (row) => row.vast_id,
    cell: (row) => (
      <>
        <Link href={`/instances/${row.uuid}`}>{shortLabel(row)}</Link>
        <div className="muted cut mantine-hidden-from-sm">{describeGpus(row.offer)}</div>
      </>
    ),
  },
  {
    title: 'Stage',
    sortBy: (row) => rankOf(row.state),
    cell: (row) => (
      <>
        <StateTags instance={row} />
        {row.deadline_at && (
          <div className="muted mantine-hidden-from-sm">
            <TimeLeft since={row.state_since} deadline={row.deadline_at} />
          </div>
        )}
      </>
    ),
  },
  {
    title: 'Timeout',
    from: 'sm',
    sortBy: (row) => row.deadline_at,
    cell: ({ deadline_at, state_since, kill_cause, kill_reason }) =>
      deadline_at ? (
        <TimeLeft since={state_since} deadline={deadline_at} />
      ) : (
        <span className="muted" title={kill_reason ?? undefined}>
          {kill_cause?.replace('_', ' ') ?? unknown}
        </span>
      ),
  },
  {
    title: 'GPUs',
    from: 'sm',
    sortBy: (row) => row.offer.gpu_name,
    cell: (row) => <div className="cut">{describeGpus(row.offer)}</div>,
  },
  {
    title: 'Location',
    from: 'lg',
    sortBy: (row) => row.offer.location,
    cell: (row) => <div className="muted cut">{row.offer.location || unknown}</div>,
  },
  { title: 'Proofs/h', kind: 'number', from: 'sm', sortBy: rateOf, cell: (row) => shown(rateOf(row), formatCount) },
  { title: '$/h', kind: 'number', sortBy: (row) => row.offer.dph, cell: (row) => formatUsd(row.offer.dph) },
  {
    title: '$/proof',
    kind: 'number',
    from: 'sm',
    sortBy: (row) => row.usd_per_proof,
    cell: (row) => shown(row.usd_per_proof, formatUsd),
  },
  {
    title: 'Spent',
    kind: 'number',
    from: 'md',
    sortBy: (row) => row.cost_usd,
    cell: (row) => formatCents(row.cost_usd),
  },
  {
    title: 'Age',
    kind: 'number',
    from: 'md',
    sortBy: (row) => -Date.parse(row.launched_at),
    cell: (row) => <Since at={row.launched_at} />,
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
  return <DataTable {...props} columns={columns} keyOf={(row) => row.uuid} />;
}
