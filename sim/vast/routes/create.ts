import { z } from 'zod';
import type { Reply } from '../../market/faults.js';
import { intrude, settle } from '../contention.js';
import type { MarketState } from '../market-state.js';
import { floorOf } from '../offer-rows.js';
import { readAs } from '../query.js';
import { type Call, noCredit, noSuchOffer, ok, overSpendLimit } from '../wire.js';

const orderSchema = z
  .object({
    image: z.string().min(1).max(1024).nullish(),
    template_hash_id: z.string().nullish(),
    image_login: z.string().nullish(),
    label: z.string().max(256).nullish(),
    // Sources give 4048, 4096 and 16384. The strictest keeps clients safe under all three.
    onstart: z.string().max(4048).nullish(),
    runtype: z.string().nullish(),
    disk: z.coerce.number().min(8).default(10),
    price: z.number().min(0.001).max(128).nullish(),
    cancel_unavail: z.boolean().nullish(),
    env: z
      .record(z.string(), z.string())
      .refine((env) => Object.entries(env).flat().join('').length <= 32_768, 'over 32768 characters')
      .nullish(),
  })
  .refine((order) => order.image || order.template_hash_id, 'image or template_hash_id is required');

export function createInstance(marketState: MarketState, call: Call): Reply {
  const order = readAs(orderSchema, call.body, 'invalid_args');
  if (marketState.creditUsd() <= 0) return noCredit;
  const offer = marketState.available().find((row) => row.id === call.id);
  if (!offer) return noSuchOffer(call.id);
  const dph = marketState.live().reduce((sum, each) => sum + each.dph, offer.dph_base);
  if (dph > marketState.spendLimitDph) return overSpendLimit;
  const loses = order.price != null && order.price < floorOf(offer) - 1e-9;
  if (loses && order.cancel_unavail) return noSuchOffer(call.id);
  const rental = marketState.open({
    offer,
    label: order.label ?? null,
    diskGb: Math.min(order.disk, offer.disk_space),
    image: order.image ?? null,
    imageLogin: order.image_login ?? null,
    runtype: order.runtype ?? 'ssh',
    env: order.env ?? {},
    onstart: order.onstart ?? null,
    bidDph: order.price ?? null,
    foreign: false,
  });
  if (loses) intrude(marketState, rental, { bidDph: floorOf(offer) });
  settle(marketState);
  return ok({ success: !loses, new_contract: rental.id, instance_api_key: rental.apiKey });
}
