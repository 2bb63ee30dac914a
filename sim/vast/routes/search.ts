import { z } from 'zod';
import type { Reply } from '../../market/faults.js';
import type { SearchQuota } from '../limits.js';
import type { MarketState } from '../market-state.js';
import { floorOf, type OfferRow, pricedFor } from '../offer-rows.js';
import { inOrder, readAs, readFilters } from '../query.js';
import type { Call } from '../wire.js';

const mostRows = 64;

const searchSchema = z.looseObject({
  type: z.enum(['on-demand', 'ondemand', 'bid', 'reserved']).default('on-demand'),
  order: z.array(z.tuple([z.string(), z.string()])).default([['score', 'desc']]),
  limit: z.coerce.number().int().positive().default(mostRows),
  allocated_storage: z.coerce.number().nonnegative().default(8),
  disable_bundling: z.boolean().optional(),
});

/** Several fields are filtered in another form than the reply shows. An `id` filter finds nothing. */
function searchable(row: OfferRow): Record<string, unknown> {
  return {
    ...row,
    id: null,
    verified: row.verification === 'verified',
    datacenter: row.hosting_type === 1,
    external: row.external ?? false,
    driver_version: row.driver_vers,
    geolocation: typeof row.geolocation === 'string' ? row.geolocation.split(',').at(-1)?.trim() : null,
  };
}

function asBid(row: OfferRow): OfferRow {
  return { ...row, is_bid: true, dph_base: floorOf(row) };
}

export function searchOffers(marketState: MarketState, call: Call, quota: SearchQuota | null): Reply {
  const { type, order, limit, allocated_storage, disable_bundling: _, ...filters } = readAs(searchSchema, call.body);
  const matches = readFilters(filters);
  const offers = marketState
    .available()
    .map((row) => pricedFor(type === 'bid' ? asBid(row) : row, allocated_storage))
    .filter((row) => matches(searchable(row)))
    .sort(inOrder(order))
    .slice(0, Math.min(limit, mostRows));
  return { status: 200, body: { offers }, headers: quota?.spend(offers.length) };
}
