import type { Answer, Reply } from '../market/faults.js';
import { vastSearchQuotaRows } from './limits.js';
import type { MarketState } from './market-state.js';
import type { Rental } from './rental.js';
import {
  badKey,
  type Call,
  type CallKind,
  failure,
  noCredit,
  noSuchOffer,
  ok,
  quotaExhausted,
  retiredList,
  tooFrequent,
} from './wire.js';

export interface FaultOptions {
  /** How many calls it strikes: 1 by default, `Infinity` until it is cleared. */
  times?: number;
  /** For the faults that rent a machine: how long the listing leaves it out. */
  listAfterMs?: number;
  /** For the faults that rent a machine: it never boots, so only the listing can reveal it. */
  stalled?: boolean;
  /** For `create-overbilled`: the real price over the offered one, 2 by default. */
  priceFactor?: number;
  /** For `create-image-missing`: another refusal by the registry. */
  message?: string;
  /** For `search-quota`: an hour by default. */
  retryAfterSeconds?: number;
}

interface Strike {
  call: Call;
  marketState: MarketState;
  options: FaultOptions;
  /** Does what the call asks, and gives the true reply. */
  comply(): Reply;
}

interface FaultRule {
  strikes(endpoint: CallKind, call: Call): boolean;
  answer(strike: Strike): Answer;
}

const badGateway: Reply = { status: 502, body: '<html><body><h1>502 Bad Gateway</h1></body></html>' };
const emptyListing = { success: true, instances: [], instances_found: 0, total_instances: 0, next_token: null };

const on = (target: CallKind | 'all', answer: Answer | FaultRule['answer']): FaultRule => ({
  strikes: (endpoint) => target === 'all' || endpoint === target,
  answer: typeof answer === 'function' ? answer : () => answer,
});

/** Rents the machine for real, then spoils it or the reply. A create that fails anyway gets its true refusal. */
function afterRenting(spoil: (rental: Rental, strike: Strike) => Answer | undefined): FaultRule {
  return on('create', (strike) => {
    const { marketState, options } = strike;
    const before = marketState.records.rentals.length;
    const reply = strike.comply();
    const rental = marketState.records.rentals[before];
    if (!rental) return reply;
    marketState.amend(rental, {
      listedFromMs: rental.createdAtMs + (options.listAfterMs ?? 0),
      stalled: options.stalled,
    });
    return spoil(rental, strike) ?? reply;
  });
}

const rules = {
  'create-then-502': afterRenting(() => badGateway),
  'create-then-hang': afterRenting(() => 'hang'),
  'create-then-drop': afterRenting(() => 'drop'),
  'create-listed-late': afterRenting(() => undefined),
  'create-stillborn': afterRenting((rental, { marketState }) => {
    marketState.setStatus(rental, { intended: 'stopped' });
    return ok({ success: false, new_contract: rental.id });
  }),
  'create-overbilled': afterRenting((rental, { marketState, options }) => {
    marketState.amend(rental, { dph: rental.dph * (options.priceFactor ?? 2) });
    return undefined;
  }),
  'create-image-missing': afterRenting((rental, { marketState, options }) => {
    const missing = `Error response from daemon: manifest for ${rental.image} not found: manifest unknown: manifest unknown`;
    marketState.amend(rental, { stalled: true });
    marketState.setStatus(rental, { actual: 'loading', message: options.message ?? missing });
    return undefined;
  }),
  'create-502': on('create', badGateway),
  'create-throttled': on('create', tooFrequent(4.5)),
  'create-taken': on('create', ({ call }) => noSuchOffer(call.id)),
  'create-taken-410': on('create', failure(410, 'no_such_ask', 'error 410/3907: no_such_ask The offer is gone.')),
  'create-no-credit': on('create', noCredit),
  'list-error-200': on('list', ok(retiredList.body)),
  'list-error-410': on('list', retiredList),
  'list-empty': on('list', ok(emptyListing)),
  'list-502': on('list', badGateway),
  'list-page-2-fails': {
    strikes: (endpoint, call) => endpoint === 'list' && call.query.after_token !== undefined,
    answer: () => badGateway,
  },
  'show-502': on('show', badGateway),
  'show-bare-404': on('show', { status: 404, body: 'Not Found' }),
  'destroy-throttled': on('destroy', { status: 429, body: 'API requests too frequent' }),
  'destroy-refused': on('destroy', failure(200, 'server_error', 'The instance could not be destroyed.')),
  'destroy-ignored': on('destroy', ok({ success: true })),
  'destroy-then-drop': on('destroy', ({ comply }) => {
    comply();
    return 'drop';
  }),
  'manage-502': on('manage', badGateway),
  'manage-ignored': on('manage', ok({ success: true })),
  'manage-then-drop': on('manage', ({ comply }) => {
    comply();
    return 'drop';
  }),
  'search-quota': on('search', ({ options }) => quotaExhausted(options.retryAfterSeconds ?? 3600, vastSearchQuotaRows)),
  'search-502': on('search', badGateway),
  'bad-key': on('all', badKey),
  outage: on('all', 'drop'),
} satisfies Record<string, FaultRule>;

export type FaultName = keyof typeof rules;
export const faultNames = Object.keys(rules) as FaultName[];
export const faultRule = (name: FaultName): FaultRule => rules[name];
