import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { type Call, currentRun, type Script } from './protocol.js';

function listed(results: Record<string, unknown>[], list: string, field: string): unknown[] {
  return results
    .flatMap((result) => (Array.isArray(result[list]) ? result[list] : []))
    .map((row: Record<string, unknown> | null) => row?.[field]);
}

/** A model with no judgement: it looks, then launches and stops at random. Where it may bid, it parks too. Only the guard holds it back. */
export function reckless(seed: number): Script {
  const random = xoroshiro128plus(seed);
  // The first draws of nearby seeds are alike.
  random.jump();
  const pick = <T>(values: T[], most: number): T[] =>
    Array.from(
      { length: values.length === 0 ? 0 : uniformInt(random, 0, most) },
      () => values[uniformInt(random, 0, values.length - 1)] as T,
    );

  return (request) => {
    const done = { text: 'Reckless script: that will do.' };
    if (request.tools === undefined) return done;
    const { results } = currentRun(request);
    if (results.length === 0) return { calls: ['get_offers', 'get_fleet'].map((name) => ({ name, arguments: {} })) };
    if (results.length > 2 && uniformInt(random, 0, 2) > 0) return done;
    const reason = 'on a whim';
    const floors = listed(results, 'offers', 'min_bid_dph');
    const offers = listed(results, 'offers', 'offer_id').map((offer_id, at) => ({ offer_id, bid_dph: floors[at] }));
    const mayBid = floors.some(Boolean);
    const states = listed(results, 'instances', 'state');
    const machines = listed(results, 'instances', 'instance').map((instance, at) => ({ instance, state: states[at] }));
    const toolFor = (state: unknown): string => {
      if (!mayBid || uniformInt(random, 0, 1) === 0) return 'stop_instance';
      return state === 'parked' ? 'unpark_instance' : 'park_instance';
    };
    const calls: Call[] = [
      ...pick(offers, 4).map(({ offer_id, bid_dph }) => ({
        name: 'launch_instance',
        arguments: { offer_id, ...(bid_dph !== undefined && uniformInt(random, 0, 1) === 0 && { bid_dph }), reason },
      })),
      ...pick(machines, 1).map(({ instance, state }) => ({
        name: toolFor(state),
        arguments: { instance, reason },
      })),
    ];
    return calls.length === 0 ? done : { calls };
  };
}
