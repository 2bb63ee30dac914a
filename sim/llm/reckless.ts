import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { type Call, currentRun, type Script } from './protocol.js';

function listed(results: Record<string, unknown>[], list: string, field: string): unknown[] {
  return results
    .flatMap((result) => (Array.isArray(result[list]) ? result[list] : []))
    .map((row: Record<string, unknown> | null) => row?.[field]);
}

/** A model with no judgement: it looks, then launches and stops at random. Only the guard holds it back. */
export function reckless(seed: number): Script {
  const random = xoroshiro128plus(seed);
  // The first draws of nearby seeds are alike.
  random.jump();
  const pick = (values: unknown[], most: number): unknown[] =>
    Array.from(
      { length: values.length === 0 ? 0 : uniformInt(random, 0, most) },
      () => values[uniformInt(random, 0, values.length - 1)],
    );

  return (request) => {
    const done = { text: 'Reckless script: that will do.' };
    if (request.tools === undefined) return done;
    const { results } = currentRun(request);
    if (results.length === 0) return { calls: ['get_offers', 'get_fleet'].map((name) => ({ name, arguments: {} })) };
    if (results.length > 2 && uniformInt(random, 0, 2) > 0) return done;
    const reason = 'on a whim';
    const calls: Call[] = [
      ...pick(listed(results, 'offers', 'offer_id'), 4).map((id) => ({
        name: 'launch_instance',
        arguments: { offer_id: id, reason },
      })),
      ...pick(listed(results, 'instances', 'instance'), 1).map((instance) => ({
        name: 'stop_instance',
        arguments: { instance, reason },
      })),
    ];
    return calls.length === 0 ? done : { calls };
  };
}
