import type { Offer } from '../../../domain/market/offer.js';
import { type Machine, type Provider, ProviderError, type RentOutcome } from '../../../domain/market/provider.js';
import { hourMs } from '../../../domain/time.js';
import { hashNodeToken } from '../../../operations/instance/node-token.js';

const name = 'stock';
const mostDiskGb = 1000;
const machineName = (id: string) => `S.${id}`;

const offerOf = (offer_id: string, dph: number): Offer => ({
  ...{ market: name, offer_id, machine_id: null, dph, gpu_name: 'RTX 4090', num_gpus: 1, gpu_ram_gb: 24 },
  ...{ cpu_ram_gb: 256, cpu_cores: 32, inet_down_mbps: 1000, usd_per_gb_down: 0, reliability: 0.99 },
});

const machineOf = ({ id, label, condition, dph, startMs, image, env, offerId }): Machine => ({
  ...{ id, name: machineName(id), label, condition, status: condition, dph, startedAtMs: startMs, ssh: null, image },
  nodeTokenHash: hashNodeToken(env.DROVER_NODE_TOKEN),
  offer: offerOf(offerId, dph),
  fields: {},
});

/** Every type has the same hardware, so only the price can fail a filter. */
const highestDph = (filter: string) => Number(/\bdph<=([\d.]+)/.exec(filter)?.[1] ?? Number.POSITIVE_INFINITY);

function filterProblem(filter: string): string | null {
  const unknown = filter.split(/\s+/).find((part) => !/^(dph<=|(disk|gpu|cpu|inet|cuda)_|$)/.test(part));
  return unknown === undefined ? null : `Stock cannot filter by ${unknown}`;
}

const refusals = { 400: 'invalid', 401: 'bad_key', 402: 'no_credit', 409: 'taken' };

function outcomeOf({ status, result, isUnsent }): RentOutcome {
  const reason = `Stock answered ${status ?? 'nothing'}`;
  if (result?.id) return { kind: 'rented', id: result.id };
  if (status in refusals) return { kind: 'refused', why: refusals[status], reason };
  return { kind: status === 429 || isUnsent ? 'try_again' : 'unknown', reason };
}

/** The adapter of `startStockMarket`. */
export function stockProvider(origin: string, key: string): Provider {
  async function send(call: string, body: object) {
    try {
      const request = { method: 'POST', headers: { authorization: `Bearer ${key}` }, body: JSON.stringify(body) };
      const response = await fetch(`${origin}/${call}`, request);
      return { status: response.status, result: await response.json().catch(() => null) };
    } catch (error) {
      return { isUnsent: error.cause?.code === 'ECONNREFUSED' };
    }
  }

  async function ask(call: string, body: object = {}) {
    const { status, result } = await send(call, body);
    if (status === 200 && result !== null) return result;
    if (status === 401) throw new ProviderError('bad_key', 'Stock refused the key. Check STOCK_KEY.');
    throw new ProviderError('unavailable', `Stock answered ${call} with ${status ?? 'nothing'}.`);
  }

  async function quotes({ filter, diskGb }) {
    const problem = filterProblem(filter);
    if (problem !== null) throw new ProviderError('rejected', problem);
    const types = diskGb > mostDiskGb ? [] : (await ask('stock')).types;
    return types.map(([id, dph]) => ({ offer: offerOf(id, dph), fields: {}, passesFilter: dph <= highestDph(filter) }));
  }

  return {
    name,
    origin,
    words: { title: 'Stock', site: 'stock.example', keyVariable: 'STOCK_KEY', urlVariable: 'STOCK_URL' },
    capabilities: { bids: false, parking: false, knownHosts: false, sells: 'stock' },
    selfDestructScript: `destroy_self() {
  printf 'header = "Authorization: Bearer %s"\\n' "$POD_KEY" | curl -qsS -K - -d '{}' '${origin}/leave'
}`,
    identityScript: `DROVER_OWN_KEY_NAME=POD_KEY
machine_name() { printf %s "S.$POD_ID"; }
check_own_key() {
  printf 'header = "Authorization: Bearer %s"\\n' "$POD_KEY" | curl -qs -K - -d '{}' -o /dev/null -w '%{http_code}' '${origin}/self'
}`,
    ownsOffer: (offerId) => String(offerId).startsWith(`${name}:`),
    machineName,
    machineIdIn: (text) => /^(?:S\.)?(pod-\w+)$/.exec(text)?.[1] ?? null,
    readings: () => ({
      ...{ gpu_load_percent: null, gpu_celsius: null, gpu_bandwidth_gb_s: null, driver: null, cuda: null },
      ...{ cpu_load_percent: null, ram_used_gb: null, disk_gb: null, inet_up_mbps: null, address: null, message: null },
    }),
    filterProblem,
    unjudgedTerms: (filter) => filter.split(/\s+/).filter((term) => /^(disk|gpu|cpu|inet|cuda)_/.test(term)),
    account: () => ask('account'),
    checkMayDestroy: async () => void (await ask('remove', { ids: [] })),
    hasSshKey: async () => (await ask('account')).hasSshKey ?? null,
    searchAllowance: async () => ({ cacheMs: 0, remainingRows: null, problem: null }),
    search: async (query) =>
      (await quotes(query))
        .flatMap(({ passesFilter, ...found }) => (passesFilter ? [found] : []))
        .sort((a, b) => a.offer.dph - b.offer.dph),
    whyNoOffers: async (query) => ((await quotes(query)).length > 0 ? `Nothing is as cheap as ${query.filter}.` : null),
    quote: async (offerId, query) => (await quotes(query)).find(({ offer }) => offer.offer_id === offerId) ?? null,
    offersOfHost: async () => [],
    async rent(order, mayStillSend) {
      if (!(await mayStillSend())) return { kind: 'unsent' };
      return outcomeOf(order.isStale?.() ? { isUnsent: true } : await send('create', order));
    },
    async list(label) {
      const all = [];
      for (let total = 1; all.length < total; ) {
        const page = await ask('list', { from: all.length });
        all.push(...page.pods);
        total = page.total;
      }
      return all.filter((pod) => label === undefined || pod.label === label).map(machineOf);
    },
    lookUp: (id) => ask('show', { id }).then(({ pod }) => pod && machineOf(pod)),
    destroy: async (id) => void (await ask('remove', { ids: [id] })),
    destroyMany: async (ids) => void (await ask('remove', { ids })),
    relabel: async (id, label) => void (await ask('relabel', { id, label })),
    charges: async (fromMs, toMs) =>
      (await ask('bill', { fromMs, toMs })).lines.map(({ id, dph, startMs, endMs }) => ({
        machine: machineName(id),
        startMs,
        endMs,
        usd: (dph * (endMs - startMs)) / hourMs,
      })),
  };
}
