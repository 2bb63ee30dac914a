import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Mishap, SimulatedMarket } from '../provider-contract.js';

// A market that is unlike Vast wherever it can be: ids are text, hosts have no names, and it sells stock by type.

const key = 'stock-key-7be41c09d2a8';
const pageSize = 50;
const lost = Symbol('no reply');

/** For the current test. Each call is a POST to its name, which answers with a status or with a result. */
export async function startStockMarket(prices: number[]): Promise<SimulatedMarket> {
  const stock = new Map(prices.map((dph, at) => [`stock:type-${at + 1}`, dph]));
  const pods = [];
  const mishaps = new Set<Mishap>();
  let creates = 0;
  let mayDestroy = true;
  const live = () => pods.filter((pod) => pod.endMs === null);
  const find = (id: string) => live().find((pod) => pod.id === id);
  const remove = (id: string) => Object.assign(find(id) ?? {}, { endMs: Date.now() });

  const calls = {
    account: () => ({ id: 'acme', creditUsd: 100 }),
    stock: () => ({ types: [...stock] }),
    create(order) {
      if (mishaps.delete('a create that is throttled')) return 429;
      if (mishaps.delete('a create without credit')) return 402;
      if (mishaps.delete('a create that does nothing, and is answered with 502')) return 502;
      if (!stock.has(order.offerId)) return 409;
      const id = `pod-${pods.length + 1}x`;
      pods.push({
        ...order,
        id,
        dph: stock.get(order.offerId),
        condition: 'starting',
        startMs: Date.now(),
        endMs: null,
      });
      if (mishaps.delete('a create that works, and whose reply is lost')) return lost;
      return mishaps.delete('a create that works, and is answered with 502') ? 502 : { id };
    },
    list({ from }) {
      if (from > 0 && mishaps.delete('a listing that breaks off')) return 502;
      return { pods: live().slice(from, from + pageSize), total: live().length };
    },
    show: ({ id }) => (mishaps.delete('a look-up that is answered with 502') ? 502 : { pod: find(id) ?? null }),
    remove: ({ ids }) => (mishaps.delete('a destroy that fails') ? 500 : { removed: ids.map(remove).length }),
    relabel: ({ id, label }) => ({ pod: Object.assign(find(id), { label }) }),
    bill: ({ fromMs, toMs }) => ({
      lines: pods
        .map(({ id, dph, startMs, endMs }) => ({ id, dph, startMs, endMs: endMs ?? Date.now() }))
        .filter(({ startMs, endMs }) => startMs <= toMs && endMs >= fromMs),
    }),
  };

  function answer(call: string, bearer: string, body: object) {
    if (call === 'create') creates += 1;
    if (call === 'remove' && !mayDestroy) return 401;
    const caller = live().find((pod) => bearer === `Bearer key-of-${pod.id}`);
    if (call === 'self' && caller !== undefined) return { id: caller.id };
    if (call === 'leave' && caller !== undefined) return calls.remove({ ids: [caller.id] });
    return bearer === `Bearer ${key}` ? calls[call](body) : 401;
  }

  const server = createServer(async (request, response) => {
    const reply = answer(request.url.slice(1), request.headers.authorization, await json(request));
    if (reply === lost) response.destroy();
    else if (typeof reply === 'number') response.writeHead(reply).end();
    else response.end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    key,
    offerIds: [...stock.keys()],
    machineIds: () => live().map(({ id }) => id),
    creates: () => creates,
    setPrice: (offerId, dph) => stock.set(offerId, dph),
    withdraw: (offerId) => stock.delete(offerId),
    setCondition: (id, condition) => Object.assign(find(id), { condition }),
    machineEnv: (id) => ({ POD_ID: id, POD_KEY: `key-of-${id}` }),
    forbidDestroys() {
      mayDestroy = false;
    },
    cause: (mishap) => mishaps.add(mishap),
  };
}
