import { z } from 'zod';
import type { Reply } from '../../market/faults.js';
import type { MarketState } from '../market-state.js';
import { jsonOf, pageOf, readAs } from '../query.js';
import { costOf, type Rental, totalOf } from '../rental.js';
import { type Call, ok } from '../wire.js';

const chargesSchema = z.object({
  select_filters: jsonOf(
    z.object({
      day: z.object({ gte: z.coerce.number(), lte: z.coerce.number() }),
      type: z.object({ in: z.array(z.string()) }).optional(),
    }),
  ),
  latest_first: z.stringbool().default(true),
  limit: z.coerce.number().int().positive().default(100),
  after_token: z.string().optional(),
});

const toMills = (usd: number): number => Math.round(usd * 1000) / 1000;

export function showUser(marketState: MarketState): Reply {
  const usd = marketState.creditUsd();
  return ok({
    id: marketState.records.accountId,
    username: 'simulated',
    email: 'simulated@vast.invalid',
    ssh_key: marketState.sshKeys[0] ?? null,
    credit: Math.max(usd, 0),
    balance: Math.min(usd, 0),
  });
}

export function listSshKeys({ sshKeys, records }: MarketState): Reply {
  return ok(sshKeys.map((key, at) => ({ id: at + 1, user_id: records.accountId, public_key: key, deleted_at: null })));
}

function chargeRow(rental: Rental, fromMs: number, toMs: number): Record<string, unknown> {
  const cost = costOf(rental, fromMs, toMs);
  const span = {
    start: Math.floor(Math.max(rental.createdAtMs, fromMs) / 1000),
    end: Math.ceil(Math.min(rental.destroyedAtMs ?? toMs, toMs) / 1000),
  };
  return {
    ...span,
    type: 'instance',
    source: `instance-${rental.id}`,
    description: `Charges of instance ${rental.id}`,
    amount: toMills(totalOf(cost)),
    metadata: rental.label === null ? {} : { label: rental.label },
    items: Object.entries(cost).map(([type, usd]) => ({
      ...span,
      type,
      source: null,
      description: type,
      amount: toMills(usd),
      metadata: {},
      items: [],
    })),
  };
}

export function listCharges(marketState: MarketState, call: Call): Reply {
  const { select_filters: filters, latest_first, limit, after_token } = readAs(chargesSchema, call.query);
  const fromMs = filters.day.gte * 1000;
  const toMs = Math.min((filters.day.lte + 1) * 1000, Date.now());
  const rentals = (filters.type?.in.includes('instance') === false ? [] : marketState.records.rentals).filter(
    (rental) => rental.createdAtMs <= toMs && (rental.destroyedAtMs ?? toMs) >= fromMs,
  );
  if (latest_first) rentals.reverse();
  const page = pageOf(rentals, after_token, Math.min(limit, 500), ({ id }, lastId) =>
    latest_first ? id < lastId : id > lastId,
  );
  return ok({
    success: true,
    count: page.rows.length,
    total: rentals.length,
    next_token: page.nextToken,
    results: page.rows.map((rental) => chargeRow(rental, fromMs, toMs)),
  });
}
