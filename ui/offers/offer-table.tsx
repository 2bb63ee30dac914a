import { Button, Checkbox, Group } from '@mantine/core';
import { useSet } from '@mantine/hooks';
import type { ReactElement, ReactNode } from 'react';
import { formatRate, formatUsd, formatUsdEach, plural } from '../../domain/format.js';
import { countryCodeOf, describeGpus, isStock, leastBid } from '../../domain/market/offer.js';
import type { Appraisal } from '../../domain/planner/snapshot.js';
import type { UnitWords } from '../../domain/unit.js';
import { hostKeyOf, marketTitleOf } from '../../domain/views/market-words.js';
import type { HostRecord, OfferView } from '../../domain/views/replies.js';
import { isReadOnly } from '../data/changes.js';
import { useSettings } from '../data/queries.js';
import { useUnit } from '../data/unit.js';
import { askToBan } from '../hosts/ban.js';
import { HostStatus, useHosts } from '../hosts/host-record.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { formatCount, formatGb, formatPercent, shown, unknown } from '../parts/figures.js';
import { Tag } from '../parts/tag.js';
import { askToDeploy } from './deploy.js';
import { allowsBids } from './deploy-fields.js';

const bases: Record<Appraisal['basis'], string> = {
  observed: 'observed',
  benchmark: 'benchmarked',
  host: 'this host',
  similar: 'similar hosts',
  prior: 'estimated',
};

type Figure = 'gpu_ram_gb' | 'cpu_ram_gb' | 'cpu_cores' | 'inet_down_mbps' | 'reliability';

const isAssumed = (figure: Figure, { offer }: OfferView): boolean =>
  isStock(offer) && (figure === 'inet_down_mbps' || figure === 'reliability');

/** Green is better than three in four of the listed offers, and orange worse. */
function graded(
  title: string,
  figure: Figure,
  format: (value: number) => string,
  offers: OfferView[],
): Column<OfferView> {
  const valueIn = (row: OfferView): number | null => (isAssumed(figure, row) ? null : row.offer[figure]);
  const values = offers.flatMap((row) => valueIn(row) ?? []).sort((a, b) => a - b);
  const quarter = Math.floor(values.length / 4);
  const [low = 0, high = 0] = [values[quarter], values.at(-1 - quarter)];
  const toneOf = (value: number): string | undefined => (value > high ? 'green' : value < low ? 'orange' : undefined);
  return {
    title,
    kind: 'number',
    from: 'lg',
    sortBy: valueIn,
    cell(row) {
      const value = valueIn(row);
      if (value === null) return <span className="muted">{unknown}</span>;
      return (
        <span className={toneOf(value) && 'toned'} data-tone={toneOf(value)}>
          {format(value)}
        </span>
      );
    },
  };
}

function HostCell({ row, host }: { row: OfferView; host: HostRecord | undefined }): ReactNode {
  const benchmark = row.known_perf ? `, ${formatRate(row.known_perf.bench_rate)}/h` : '';
  const record = host?.rentals ? `${plural(host.rentals, 'rental')}, ${host.failures} failed` : 'no recent rental';
  return (
    <>
      {!isStock(row.offer) ? row.offer.machine_id : 'any'} {host && <HostStatus host={host} />}
      <div className="muted cut">{row.bad_reason || record + benchmark}</div>
    </>
  );
}

const gpuColumn: Column<OfferView> = {
  title: 'GPUs',
  sortBy: (row) => row.offer.gpu_name,
  cell: ({ id, offer, appraisal: { unfit } }) => (
    <>
      <div className="tagged">
        <strong className="cut">{describeGpus(offer)}</strong> {unfit && <Tag tone="gray">unfit</Tag>}
      </div>
      <div className="muted cut" title={unfit ?? [offer.location, offer.cpu_name].filter(Boolean).join(' · ')}>
        {marketTitleOf(offer)} · {(!isStock(offer) && countryCodeOf(offer)) || offer.location || unknown}
        {!isStock(offer) && !unfit && ` · ${id}`}
        {unfit && ` · ${unfit}`}
      </div>
    </>
  ),
};

const valueColumns = (unit: UnitWords, showsBids: boolean): Column<OfferView>[] => [
  {
    title: `${unit.Many}/h`,
    kind: 'number',
    from: 'sm',
    sortBy: (row) => row.appraisal.expected_rate,
    cell: ({ appraisal, offer }) => (
      <>
        {formatCount(appraisal.expected_rate)}
        <div className="muted">
          {appraisal.basis === 'host' && isStock(offer) ? 'this offer' : bases[appraisal.basis]}
        </div>
      </>
    ),
  },
  {
    title: '$/h',
    kind: 'number',
    from: 'sm',
    sortBy: (row) => row.offer.dph,
    cell: ({ offer }) => {
      const bid = showsBids ? leastBid(offer) : null;
      return (
        <>
          {formatUsd(offer.dph)}
          {bid !== null && <div className="muted">bid {formatUsd(bid)}</div>}
        </>
      );
    },
  },
  {
    title: `$/${unit.one}`,
    kind: 'number',
    sortBy: (row) => row.appraisal.usd_per_proof,
    cell: ({ appraisal, offer }) => (
      <>
        <strong>{shown(appraisal.usd_per_proof, formatUsdEach)}</strong>
        <div className="muted mantine-hidden-from-sm">{formatUsd(offer.dph)}/h</div>
      </>
    ),
  },
];

export function OfferTable({ offers, whyEmpty }: { offers: OfferView[]; whyEmpty: string }): ReactElement {
  const hosts = new Map(useHosts().data?.map((host) => [host.machine_id, host]));
  const unit = useUnit();
  const settings = useSettings().data;
  const selected = useSet<number>();
  // In the order of their selection, so that the first choice gets the budget first.
  const chosen = [...selected].flatMap((id) => offers.find((row) => row.id === id) ?? []);
  const deploy = (rows: OfferView[]): void => settings && askToDeploy(rows, settings, (id) => selected.delete(id));
  const ban = (rows: OfferView[]): void => askToBan([...new Set(rows.map((row) => hostKeyOf(row.offer)))]);

  const columns: Column<OfferView>[] = [
    {
      title: 'Select',
      kind: 'controls',
      cell: ({ id }) => (
        <Checkbox
          aria-label={`Select offer ${id}`}
          checked={selected.has(id)}
          onChange={() => selected.delete(id) || selected.add(id)}
        />
      ),
    },
    gpuColumn,
    graded('VRAM', 'gpu_ram_gb', formatGb, offers),
    graded('RAM', 'cpu_ram_gb', formatGb, offers),
    graded('Cores', 'cpu_cores', formatCount, offers),
    graded('Mbit/s', 'inet_down_mbps', formatCount, offers),
    graded('Reliability', 'reliability', (share) => formatPercent(share, 1), offers),
    ...valueColumns(unit, allowsBids(settings)),
    {
      title: 'Host',
      from: 'sm',
      sortBy: (row) => row.offer.machine_id,
      cell: (row) => <HostCell row={row} host={hosts.get(hostKeyOf(row.offer))} />,
    },
    {
      title: 'Actions',
      kind: 'controls',
      cell: (row) =>
        !row.is_bad_host && (
          <Group gap={6} wrap="nowrap">
            <Button size="compact-xs" aria-label={`Deploy offer ${row.id}`} onClick={() => deploy([row])}>
              Deploy
            </Button>
            <Button
              size="compact-xs"
              visibleFrom="sm"
              aria-label={`Ban the host of offer ${row.id}`}
              onClick={() => ban([row])}
            >
              Ban
            </Button>
          </Group>
        ),
    },
  ];

  const allowed = columns.filter(({ kind }) => kind !== 'controls' || !isReadOnly());
  return (
    <>
      <div className="card">
        <DataTable name="Offers" rows={offers} columns={allowed} keyOf={(row) => row.id} empty={whyEmpty} />
      </div>
      {chosen.length > 0 && (
        <Group className="card save-bar" gap="xs">
          <strong>{chosen.length} selected</strong>
          <Button ml="auto" onClick={() => selected.clear()}>
            Clear
          </Button>
          <Button onClick={() => ban(chosen)}>Ban hosts</Button>
          <Button variant="filled" onClick={() => deploy(chosen)}>
            Deploy
          </Button>
        </Group>
      )}
    </>
  );
}
