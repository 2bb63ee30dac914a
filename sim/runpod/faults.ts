import type { Answer, Reply } from '../market/faults.js';
import type { MarketState } from './market-state.js';
import type { Rental } from './rental.js';
import { podOf } from './routes/pods.js';
import {
  badKey,
  type Call,
  type CallKind,
  noCapacity,
  noContent,
  noCredit,
  noSuchPod,
  noSuchRoute,
  ok,
  problem,
  tooFrequent,
} from './wire.js';

export interface FaultOptions {
  /** How many calls it strikes: 1 by default, `Infinity` until it is cleared. */
  times?: number;
  /** For the faults that rent a pod: how long the listing and look-ups leave it out. */
  listAfterMs?: number;
  /** For the faults that rent a pod: it never boots, so only the listing can reveal it. */
  stalled?: boolean;
  /** For `create-overbilled`: the real price of the GPUs over the offered one, 2 by default. */
  priceFactor?: number;
  /** For the faults that answer 429: a second by default. */
  retryAfterSeconds?: number;
}

interface Strike {
  marketState: MarketState;
  options: FaultOptions;
  /** Does what the call asks, and gives the true reply. */
  comply(): Reply;
}

interface FaultRule {
  strikes(kind: CallKind, call: Call): boolean;
  answer(strike: Strike): Answer;
}

const badGateway: Reply = { status: 502, body: '<html><body><h1>502 Bad Gateway</h1></body></html>' };
const throttled = ({ options }: Strike): Reply => tooFrequent('minute', options.retryAfterSeconds ?? 1);

const on = (target: CallKind | 'all', answer: Answer | FaultRule['answer']): FaultRule => ({
  strikes: (kind) => target === 'all' || kind === target,
  answer: typeof answer === 'function' ? answer : () => answer,
});

/** Rents the pod for real, then spoils it or the reply. A create that fails anyway gets its true refusal. */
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
    return spoil(rental, strike) ?? ok(podOf(marketState, rental), 201);
  });
}

const rules = {
  'create-then-502': afterRenting(() => badGateway),
  'create-then-hang': afterRenting(() => 'hang'),
  'create-then-drop': afterRenting(() => 'drop'),
  'create-listed-late': afterRenting(() => undefined),
  'create-failed-start': afterRenting((rental, { marketState }) => void marketState.amend(rental, { status: 'ERROR' })),
  'create-overbilled': afterRenting(
    (rental, { marketState, options }) =>
      void marketState.amend(rental, { gpuDph: rental.gpuDph * (options.priceFactor ?? 2) }),
  ),
  'create-502': on('create', badGateway),
  'create-throttled': on('create', throttled),
  'create-taken': on('create', noCapacity),
  'create-pool-closed': on('create', problem(403, 'this GPU pool is not open to the account')),
  'create-no-credit': on('create', noCredit),
  'list-empty': on('list', ok({ pods: [], pagination: { hasNextPage: false, nextCursor: null } })),
  'list-404': on('list', noSuchRoute),
  'list-502': on('list', badGateway),
  'list-page-2-fails': {
    strikes: (kind, call) => kind === 'list' && call.query.cursor !== undefined,
    answer: () => badGateway,
  },
  'show-502': on('show', badGateway),
  'show-404': on('show', noSuchPod),
  'show-bare-404': on('show', { status: 404, body: 'Not Found' }),
  'destroy-throttled': on('destroy', throttled),
  'destroy-refused': on('destroy', problem(500, 'The pod could not be terminated.')),
  'destroy-404': on('destroy', noSuchRoute),
  'destroy-ignored': on('destroy', noContent),
  'destroy-then-drop': on('destroy', ({ comply }) => {
    comply();
    return 'drop';
  }),
  'update-502': on('update', badGateway),
  'registry-then-drop': on('create_registry', ({ comply }) => {
    comply();
    return 'drop';
  }),
  'search-502': on('search', badGateway),
  throttled: on('all', throttled),
  'no-routes': on('all', noSuchRoute),
  'bad-key': on('all', badKey),
  outage: on('all', 'drop'),
} satisfies Record<string, FaultRule>;

export type FaultName = keyof typeof rules;
export const faultNames = Object.keys(rules) as FaultName[];
export const faultRule = (name: FaultName): FaultRule => rules[name];
