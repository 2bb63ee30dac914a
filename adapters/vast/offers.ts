import { formatDph } from '../../domain/format.js';
import type { Offer } from '../../domain/market/offer.js';
import {
  type FoundOffers,
  type MarketOffer,
  type OfferQuery,
  ProviderError,
  type Quote,
} from '../../domain/market/provider.js';
import { type Condition, conditionsIn } from '../market/filter.js';
import { matches } from '../market/matching.js';
import { ask, type Client } from './client.js';
import { marketName } from './names.js';
import { failureOf, isSuccess } from './reply.js';
import { amountIn, idIn, isRow, pickFields, type Row, textIn } from './rows.js';
import { rowsPerPage } from './search-quota.js';

const pagesByPrice = 3;
const cheapestFirst = ['dph_total', 'asc'];
const bestValueFirst = ['dlperf_per_dphtotal', 'desc'];
const hoursPerMonth = 720;

export const hardwareFields =
  `id host_id machine_id num_gpus gpu_name gpu_ram gpu_total_ram gpu_mem_bw gpu_lanes gpu_frac
  cpu_name cpu_ram cpu_cores cpu_cores_effective cpu_ghz disk_space disk_bw inet_down inet_up pcie_bw dph_base dph_total
  cuda_max_good compute_cap driver_version dlperf reliability2 verification geolocation country_code host_run_time`.split(
    /\s+/,
  );

/** Seconds since 1970 as a time, if that is still to come. */
function futureTime(seconds: number | null): string | null {
  const time = new Date(Math.floor(seconds ?? 0) * 1000);
  return time.getTime() > Date.now() && time.getUTCFullYear() < 10_000 ? time.toISOString() : null;
}

/** What can be rented has time left, so an `end_date` in the past gives way to `duration`. */
function endOfOffer(row: Row): string | null {
  const seconds = amountIn(row.duration);
  return futureTime(amountIn(row.end_date)) ?? (seconds === null ? null : futureTime(Date.now() / 1000 + seconds + 1));
}

/** The hardware that an offer or a rented machine describes. What the row leaves out is 0 or empty. */
export function hardwareOf(row: Row): Omit<Offer, 'offer_id' | 'dph'> {
  const amount = (value: unknown): number => amountIn(value) ?? 0;
  return {
    market: marketName,
    machine_id: idIn(row.machine_id) ?? 0,
    gpu_name: textIn(row.gpu_name),
    num_gpus: idIn(row.num_gpus) ?? 0,
    gpu_ram_gb: amount(row.gpu_ram) / 1000,
    cpu_ram_gb: amount(row.cpu_ram) / 1000,
    cpu_cores: amount(row.cpu_cores_effective ?? row.cpu_cores),
    inet_down_mbps: amount(row.inet_down),
    usd_per_gb_down: amountIn(row.inet_down_cost) ?? amount(row.internet_down_cost_per_tb) / 1024,
    reliability: amount(row.reliability2 ?? row.reliability),
    ends_at: futureTime(amountIn(row.end_date)),
    cpu_name: textIn(row.cpu_name),
    location: textIn(row.geolocation).replace(/^, /, ''),
  };
}

/** The price with `diskGb` of disk, whatever size the row was priced for. Null when the row has no price. */
function priceOf(row: Row, diskGb: number): Pick<Offer, 'dph' | 'disk_dph'> | null {
  const totalDph = amountIn(row.dph_total);
  const pricedDiskDph = amountIn(row.storage_total_cost);
  const usdPerGbMonth = amountIn(row.storage_cost);
  const gpuDph =
    amountIn(row.dph_base) ?? (totalDph === null || pricedDiskDph === null ? null : totalDph - pricedDiskDph);
  if (gpuDph === null || usdPerGbMonth === null) return totalDph === null ? null : { dph: totalDph };
  const diskDph = (usdPerGbMonth * diskGb) / hoursPerMonth;
  return gpuDph > 0 ? { dph: gpuDph + diskDph, disk_dph: diskDph } : null;
}

/** `min_bid` is for all the offer's GPUs, and leaves the disk out. Vast takes no bid under a tenth of a cent. */
export function leastBidOf(row: Row, diskDph: number | undefined): number | null {
  const floor = amountIn(row.min_bid);
  return floor === null || diskDph === undefined ? null : Math.max(0.001, floor) + diskDph;
}

/** An offer with its whole row, by which it can be held against a filter. */
type FoundOffer = MarketOffer & { row: Row };

const withoutRow = ({ offer, fields }: FoundOffer): MarketOffer => ({ offer, fields });

/** Null for a row that fails a condition, or lacks what renting needs: an id, a host, GPUs and a price. */
function offerOf(row: Row, conditions: readonly Condition[], diskGb: number): FoundOffer | null {
  const offerId = idIn(row.id ?? row.ask_contract_id);
  const price = priceOf(row, diskGb);
  const hardware = hardwareOf(row);
  if (offerId === null || !price?.dph || !hardware.machine_id || !hardware.num_gpus || !hardware.gpu_name) return null;
  const repriced = { ...row, dph_total: price.dph };
  if (!matches(repriced, conditions)) return null;
  const maxDiskGb = amountIn(row.disk_space);
  return {
    offer: {
      offer_id: offerId,
      ...hardware,
      ...price,
      min_bid_dph: leastBidOf(row, price.disk_dph),
      ends_at: endOfOffer(row),
      ...(maxDiskGb !== null && { max_disk_gb: maxDiskGb }),
    },
    fields: pickFields(repriced, hardwareFields),
    row: repriced,
  };
}

/** Vast takes one list for an operator, and a region can make a second. */
function both(op: Condition['op'], earlier: unknown, later: unknown): unknown {
  if (!Array.isArray(earlier) || !Array.isArray(later)) return later;
  return op === 'in' ? later.filter((each) => earlier.includes(each)) : [...earlier, ...later];
}

function queryOf(conditions: readonly Condition[], diskGb: number): Record<string, Record<string, unknown>> {
  const query: Record<string, Record<string, unknown>> = {};
  for (const { field, op, value } of conditions) {
    // A search by `id` finds nothing, although that is the reply's name for the same number.
    const name = field === 'id' ? 'ask_contract_id' : field;
    const isDiskFloor = field === 'disk_space' && op === 'gte';
    const earlier = query[name]?.[op];
    query[name] = {
      ...query[name],
      [op]: isDiskFloor ? Math.max(diskGb, Number(earlier ?? value)) : both(op, earlier, value),
    };
  }
  return query;
}

interface PageRequest {
  task: string;
  limit?: number;
  isUrgent?: boolean;
  order?: string[];
  /** Only offers that cost at least this. */
  fromDph?: number | undefined;
}

/** `rows` counts those that were dropped too, and `lastDph` is the highest price among them. */
async function readPage(
  client: Client,
  wanted: readonly Condition[],
  diskGb: number,
  { task, limit = rowsPerPage, isUrgent = false, order = cheapestFirst, fromDph }: PageRequest,
): Promise<{ found: FoundOffer[]; rows: number; lastDph: number }> {
  // Vast would silently shrink a disk that the host does not have.
  const conditions: Condition[] = [...wanted, { field: 'disk_space', op: 'gte', value: diskGb }];
  const query = queryOf(conditions, diskGb);
  if (fromDph !== undefined) query.dph_total = { ...query.dph_total, gte: fromDph };
  const body = { ...query, type: 'on-demand', order: [order], limit, allocated_storage: diskGb };
  const path = '/api/v0/bundles/';
  const rows = await client.quota.spend(async () => {
    const reply = await ask(client, { endpoint: 'search', method: 'POST', path, body, task, isUrgent });
    const offers: unknown = isSuccess(reply) ? reply.body.offers : null;
    // Vast's schema gives a list, and its example a single offer.
    const rows: unknown = isRow(offers) && 'id' in offers ? [offers] : offers;
    if (!Array.isArray(rows)) throw failureOf(reply, task);
    return { rows, reply };
  });
  return {
    found: rows.filter(isRow).flatMap((row) => offerOf(row, conditions, diskGb) ?? []),
    rows: rows.length,
    lastDph: Math.max(0, ...rows.filter(isRow).map((row) => amountIn(row.dph_total) ?? 0)),
  };
}

const byPrice = (found: readonly FoundOffer[]): FoundOffer[] =>
  [...new Map(found.map((each) => [each.offer.offer_id, each])).values()].sort((a, b) => a.offer.dph - b.offer.dph);

export async function find(
  client: Client,
  wanted: readonly Condition[],
  diskGb: number,
  request: PageRequest,
): Promise<FoundOffer[]> {
  return byPrice((await readPage(client, wanted, diskGb, request)).found);
}

/**
 * Vast has no paging, so each further page begins at the price where the last one ended. The last page has those of
 * the dearer offers that Vast rates the best value. A page that fails leaves what was found before it.
 */
export async function search(client: Client, { filter, diskGb }: OfferQuery): Promise<FoundOffers> {
  const read = (request: Omit<PageRequest, 'task'>): ReturnType<typeof readPage> =>
    readPage(client, conditionsIn(filter), diskGb, { task: 'search offers', ...request });
  let last = await read({});
  const pages = [last];
  let whyCut: string | null = null;
  while (last.rows >= rowsPerPage && whyCut === null) {
    if (pages.length > pagesByPrice) whyCut = 'only the best value is listed. Narrow the filter to see the others.';
    else if (!(await client.quota.hasRowsToSpare())) whyCut = "none is listed, because the day's search quota is low.";
    else {
      try {
        const order = pages.length < pagesByPrice ? cheapestFirst : bestValueFirst;
        last = await read({ fromDph: last.lastDph, order });
        pages.push(last);
      } catch (error) {
        if (!(error instanceof ProviderError)) throw error;
        whyCut = 'none is listed, because the call for them failed.';
      }
    }
  }
  await client.quota.noteSearch(pages.reduce((sum, { rows }) => sum + rows, 0));
  const cheapest = pages.slice(0, pagesByPrice).flatMap(({ found }) => found);
  const wholeToDph = Math.max(0, ...cheapest.map(({ offer }) => offer.dph));
  return {
    offers: byPrice(pages.flatMap(({ found }) => found)).map(withoutRow),
    cut: whyCut && `The list is cut at ${formatDph(wholeToDph)}. Of the dearer offers, ${whyCut}`,
  };
}

const rentableWith = (field: string, value: number): Condition[] => [
  { field, op: 'eq', value },
  { field: 'rentable', op: 'eq', value: true },
];

export async function quote(client: Client, offerId: number, { filter, diskGb }: OfferQuery): Promise<Quote | null> {
  const options = { task: `look up offer ${offerId}`, limit: 1, isUrgent: true };
  const offers = await find(client, rentableWith('ask_contract_id', offerId), diskGb, options);
  const found = offers.find(({ offer }) => offer.offer_id === offerId);
  return found === undefined ? null : { ...withoutRow(found), passesFilter: matches(found.row, conditionsIn(filter)) };
}

export async function offersOfHost(client: Client, machineId: number, diskGb: number): Promise<MarketOffer[]> {
  const options = { task: `look up the offers of host ${machineId}`, isUrgent: true };
  return (await find(client, rentableWith('machine_id', machineId), diskGb, options)).map(withoutRow);
}
