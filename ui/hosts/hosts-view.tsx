import { Button, Checkbox } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { countryName } from '../../domain/agent/places.js';
import { formatRate, formatUsdEach } from '../../domain/format.js';
import type { UnitWords } from '../../domain/unit.js';
import type { HostRecord } from '../../domain/views/replies.js';
import { announce, useAction } from '../data/action.js';
import { isReadOnly } from '../data/changes.js';
import { client } from '../data/session.js';
import { useUnit } from '../data/unit.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { shown, unknown } from '../parts/figures.js';
import { Loaded } from '../parts/loaded.js';
import { View } from '../parts/panel.js';
import { matches, SearchBox } from '../parts/search-box.js';
import { Ago } from '../parts/time.js';
import { askToBan } from './ban.js';
import { HostStatus, useHosts } from './host-record.js';

function BanButton({ host: { machine_id, banned, shunned_until } }: { host: HostRecord }): ReactElement {
  const unban = useAction('Could not lift the ban', async () => {
    const { was_banned } = await client.unban(machine_id);
    const shun = shunned_until === null ? '' : ' The agent still shuns it for its failures.';
    if (was_banned) announce(`Lifted the ban on host ${machine_id}.${shun}`);
    else announce({ kind: 'unchanged', text: `The ban on host ${machine_id} had been lifted already.` });
  });
  const verb = banned === null ? 'Ban' : 'Unban';
  return (
    <Button
      size="compact-xs"
      aria-label={`${verb} host ${machine_id}`}
      loading={unban.isPending}
      onClick={() => (banned === null ? askToBan([machine_id]) : unban.mutate())}
    >
      {verb}
    </Button>
  );
}

const benchmarksOf = ({ benchmarks, failed_bench_rate }: HostRecord): string =>
  [
    ...(failed_bench_rate === undefined ? [] : [`${formatRate(failed_bench_rate)} (failed)`]),
    ...benchmarks
      .filter((each) => each.bench_rate !== failed_bench_rate)
      .map((each) => formatRate(each.bench_rate) + (benchmarks.length > 1 ? ` (${each.num_gpus}x)` : '')),
  ].join(', ');

const countryOf = ({ country }: HostRecord): string | undefined => country && countryName(country);

const columnsIn = (unit: UnitWords): Column<HostRecord>[] => [
  {
    title: 'Host',
    sortBy: (host) => host.machine_id,
    cell: (host) => (
      <>
        <div className="prose">{host.machine_id}</div>
        <div className="muted cut mantine-hidden-from-sm">
          {[host.country, host.gpu_name].filter(Boolean).join(' · ')}
        </div>
      </>
    ),
  },
  {
    title: 'GPU',
    from: 'sm',
    sortBy: (host) => host.gpu_name,
    cell: (host) => <div className="cut">{host.gpu_name || unknown}</div>,
  },
  {
    title: 'Country',
    from: 'sm',
    sortBy: (host) => host.country,
    cell: (host) => <span title={countryOf(host)}>{host.country ?? unknown}</span>,
  },
  { title: 'Rentals', kind: 'number', from: 'sm', sortBy: (host) => host.rentals, cell: (host) => host.rentals },
  { title: 'Failures', kind: 'number', from: 'sm', sortBy: (host) => host.failures, cell: (host) => host.failures },
  {
    title: 'Benchmark',
    kind: 'number',
    from: 'sm',
    sortBy: (host) => host.failed_bench_rate ?? host.benchmarks[0]?.bench_rate,
    cell: (host) => benchmarksOf(host) || unknown,
  },
  {
    title: 'Observed',
    kind: 'number',
    from: 'lg',
    sortBy: (host) => host.observed_rate,
    cell: (host) => shown(host.observed_rate, formatRate),
  },
  {
    title: `$/${unit.one}`,
    kind: 'number',
    from: 'sm',
    sortBy: (host) => host.usd_per_proof,
    cell: (host) => shown(host.usd_per_proof, formatUsdEach),
  },
  {
    title: 'Last rented',
    kind: 'number',
    from: 'md',
    sortBy: (host) => host.last_rented_at,
    cell: (host) => (host.last_rented_at ? <Ago at={host.last_rented_at} /> : unknown),
  },
  {
    title: 'Standing',
    kind: 'text',
    cell: (host) => (
      <>
        <HostStatus host={host} /> <span className="muted">{host.banned ?? host.last_failure ?? 'no failure'}</span>
      </>
    ),
  },
  { title: 'Actions', kind: 'controls', cell: (host) => <BanButton host={host} /> },
];

export function HostsView(): ReactElement {
  const hosts = useHosts();
  const columns = columnsIn(useUnit()).filter(({ kind }) => kind !== 'controls' || !isReadOnly());
  const [search, setSearch] = useState('');
  const [onlyBanned, setOnlyBanned] = useState(false);
  const passes = (host: HostRecord): boolean =>
    (!onlyBanned || host.banned !== null) &&
    matches(search, [host.machine_id, host.gpu_name, countryOf(host), host.banned, host.last_failure]);
  const controls = (
    <>
      <Checkbox
        label="Only banned"
        checked={onlyBanned}
        onChange={(event) => setOnlyBanned(event.currentTarget.checked)}
      />
      <SearchBox label="Host, GPU or country" value={search} onChange={setSearch} />
      {!isReadOnly() && <Button onClick={() => askToBan([])}>Ban a host</Button>}
    </>
  );
  return (
    <View title="Hosts" note="What each host has done for this fleet" controls={controls}>
      <Loaded query={hosts}>
        {(all) => (
          <div className="card">
            <DataTable
              name="Hosts"
              rows={all.filter(passes)}
              columns={columns}
              keyOf={(host) => host.machine_id}
              empty={all.length === 0 ? 'No host has been rented or banned yet.' : 'No host matches.'}
            />
          </div>
        )}
      </Loaded>
    </View>
  );
}
