import { z } from 'zod';
import type { Reply } from '../../market/faults.js';
import type { MarketState } from '../market-state.js';
import { diskDphOf, floorOf, pricedFor } from '../offer-rows.js';
import { inOrder, invalidRequest, jsonOf, pageOf, readAs, readFilters } from '../query.js';
import type { Rental } from '../rental.js';
import { type Call, ok } from '../wire.js';

type InstanceRow = { id: number; label: string | null } & Record<string, unknown>;

const mostRows = 25;
const computedColumns = ['dph_total', 'num_gpus'];

const listSchema = z.object({
  limit: z.coerce.number().int().default(mostRows),
  after_token: z.string().optional(),
  order_by: jsonOf(z.array(z.object({ col: z.string(), dir: z.string().default('asc') }))).optional(),
  select_filters: jsonOf(z.record(z.string(), z.unknown())).optional(),
  select_cols: jsonOf(z.array(z.string())).optional(),
});

function instanceRow(rental: Rental): InstanceRow {
  const { offer, status } = rental;
  const isUp = status.actual === 'running';
  const port = 10_000 + (rental.id % 30_000);
  const endMs = typeof offer.end_date === 'number' ? offer.end_date * 1000 : null;
  return {
    ...pricedFor({ ...offer, dph_base: rental.dph - diskDphOf(offer, rental.diskGb) }, rental.diskGb),
    id: rental.id,
    label: rental.label,
    actual_status: status.actual,
    intended_status: status.intended,
    cur_state: rental.waitsForGpus ? 'stopped' : status.intended,
    next_state: status.intended,
    status_msg: status.message,
    dph_total: rental.dph,
    is_bid: rental.bidDph !== null,
    min_bid: Math.max(floorOf(offer), rental.intruder?.bidDph ?? 0),
    disk_space: rental.diskGb,
    image_uuid: rental.image,
    image_runtype: rental.runtype,
    extra_env: Object.entries(rental.env),
    onstart: rental.onstart,
    jupyter_token: `jupyter-${rental.apiKey.slice(0, 16)}`,
    start_date: rental.createdAtMs / 1000,
    end_date: endMs && endMs / 1000,
    duration: endMs && (endMs - Date.now()) / 1000,
    ssh_host: `ssh${rental.id % 10}.vast.invalid`,
    ssh_port: port,
    ports: isUp ? { '22/tcp': [{ HostIp: '0.0.0.0', HostPort: String(port + 1) }] } : null,
    direct_port_start: isUp ? port + 1 : -1,
    gpu_totalram: offer.gpu_ram * offer.num_gpus,
    gpu_util: isUp ? (rental.machine?.state === 'running' ? 94 : 0) : null,
    gpu_temp: isUp ? 62 : null,
    cpu_util: isUp ? 41 : 0,
    mem_limit: offer.cpu_ram / 1000,
    mem_usage: isUp ? (offer.cpu_ram / 1000) * 0.6 : null,
    disk_util: -1,
    disk_usage: -1,
    uptime_mins: null,
  };
}

function countByLabel(rows: InstanceRow[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const { label } of rows) counts.set(label ?? '', (counts.get(label ?? '') ?? 0) + 1);
  return Object.fromEntries(counts);
}

function selectColumns(row: InstanceRow, columns: string[]): Record<string, unknown> {
  return columns.includes('*') ? row : Object.fromEntries(columns.map((column) => [column, row[column] ?? null]));
}

export function listInstances(marketState: MarketState, call: Call): Reply {
  const {
    limit,
    after_token,
    order_by = [],
    select_filters = {},
    select_cols = ['*'],
  } = readAs(listSchema, call.query);
  const computed = computedColumns.find((column) => column in select_filters);
  if (computed) throw invalidRequest(`${computed} is not a valid search key`);
  const order = inOrder([...order_by.map(({ col, dir }): [string, string] => [col, dir]), ['id', 'asc']]);
  const rows = marketState
    .live()
    .filter((rental) => rental.listedFromMs <= Date.now())
    .map(instanceRow)
    .filter(readFilters(select_filters))
    .sort(order);
  const page = pageOf(rows, after_token, limit <= 0 ? 5 : Math.min(limit, mostRows), (row, lastId) => {
    const last = marketState.records.rentals.find((rental) => rental.id === lastId);
    return order(row, last ? instanceRow(last) : { id: lastId }) > 0;
  });
  return ok({
    success: true,
    instances: page.rows.map((row) => selectColumns(row, select_cols)),
    instances_found: page.rows.length,
    total_instances: rows.length,
    label_counts: countByLabel(rows),
    next_token: page.nextToken,
  });
}

export function showInstance(marketState: MarketState, call: Call, asList: boolean): Reply {
  const rental = marketState.findLive(call.id);
  const rows = rental ? [instanceRow(rental)] : [];
  return ok({ instances: asList ? rows : (rows[0] ?? null) });
}
