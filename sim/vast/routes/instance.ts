import { z } from 'zod';
import type { Reply } from '../../market/faults.js';
import { settle, start, stop } from '../contention.js';
import type { MarketState } from '../market-state.js';
import { readAs } from '../query.js';
import { type Call, failure, ok } from '../wire.js';

const changeSchema = z.object({ state: z.enum(['running', 'stopped']).optional(), label: z.string().optional() });
const bulkSchema = z.object({ instance_ids: z.array(z.number()) });
const logsSchema = z.object({ tail: z.coerce.number().int().positive().default(1000) });

const queuedStart = ok({ success: false, msg: 'Required resources are currently unavailable, state change queued.' });
const noSuchInstance = failure(404, 'no_such_instance', 'Instance not found');

export function destroyInstances(marketState: MarketState, call: Call): Reply {
  const ids = call.id === null ? readAs(bulkSchema, call.body, 'invalid_args').instance_ids : [call.id];
  const rentals = marketState.live().filter((rental) => ids.includes(rental.id));
  for (const rental of rentals) marketState.close(rental, call.callerId === null ? 'account' : 'itself');
  settle(marketState);
  return rentals.length > 0 ? ok({ success: true }) : noSuchInstance;
}

export function manageInstance(marketState: MarketState, call: Call): Reply {
  const { state, label } = readAs(changeSchema, call.body, 'invalid_args');
  const rental = marketState.findLive(call.id);
  if (!rental) return noSuchInstance;
  if (label !== undefined && label.length > 1024) return failure(400, 'label_too_long', 'At most 1024 characters');
  if (label !== undefined) marketState.amend(rental, { label });
  if (state === 'stopped') stop(marketState, rental);
  if (state === 'running' && marketState.creditUsd() <= 0) return failure(400, 'missing_billing', 'Add credit first.');
  return state === 'running' && !start(marketState, rental) ? queuedStart : ok({ success: true });
}

/** As on Vast, the log is then fetched from another address, without a key. */
export function requestLogs(marketState: MarketState, call: Call): Reply {
  const { tail } = readAs(logsSchema, call.body, 'invalid_args');
  if (!marketState.findLive(call.id)) return failure(404, 'invalid_id', 'Invalid instance id.');
  return ok({ success: true, result_url: `${call.origin}/instance_logs/${call.id}?tail=${tail}` });
}
