import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { describe, expect, it } from 'vitest';
import { gpuType } from '../../../sim/runpod/index.js';
import { relay } from '../../support/relay.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { apiKey, connect, orderOf, simulatedRunPod, yes } from './simulated.js';

const folder = process.env.DROVER_TEST_DATA;

/** Routes that the file does not have: RunPod added them later, or they were cut from it. */
const otherRoutes = /^\/v2\/(account|billing\/balance|registries\/)/;
const newerParameters = ['limit', 'cursor'];

/** Judges exchanges by RunPod's OpenAPI file, and notes each operation and status that it has seen. */
function judge() {
  const spec = JSON.parse(readFileSync(join(folder, 'runpod/openapi-v2-2026-08-20.json'), 'utf8'));
  const [exact, coercing] = [false, 'array' as const].map((coerceTypes) =>
    addFormats(new Ajv2020({ strict: false, allErrors: true, coerceTypes })).addSchema(spec, 'spec'),
  );
  const resolved = (node) =>
    node?.$ref
      ?.split('/')
      .slice(1)
      .reduce((at, key) => at[key], spec) ?? node;
  const [faults, seen] = [[], new Set<string>()];
  function check(what: string, schema, value: unknown, ajv = exact) {
    const rooted = JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"spec#/'));
    if (ajv.validate(rooted, value)) return;
    for (const { instancePath, message, params } of ajv.errors) {
      faults.push(`${what}${instancePath}: ${params.unevaluatedProperty ?? message}`);
    }
  }
  function exchange({ method, url, body }, { status, type, text }) {
    if (otherRoutes.test(url.pathname)) return;
    const path = Object.keys(spec.paths).find((each) =>
      new RegExp(`^${each.replace('{id}', '[^/]+')}$`).test(url.pathname),
    );
    const [name, operation] = [`${method} ${path}`, spec.paths[path][method.toLowerCase()]];
    seen.add(`${name} ${status}`);
    for (const [key, value] of url.searchParams) {
      const parameter = operation.parameters?.map(resolved).find((each) => each.name === key);
      if (parameter)
        check(`${name}?${key}`, parameter.schema, parameter.explode === false ? value.split(',') : value, coercing);
      else if (!newerParameters.includes(key)) faults.push(`${name}?${key}: unknown`);
    }
    if (operation.requestBody) check(name, resolved(operation.requestBody).content['application/json'].schema, body);
    const { content } = resolved(operation.responses[status] ?? operation.responses.default);
    if (content?.[type]) check(`${name} ${status}`, content[type].schema, JSON.parse(text));
    else if (content || text) faults.push(`${name} ${status}: unexpected ${type}`);
  }
  return { exchange, faults, seen };
}

describe.skipIf(!folder)("RunPod's OpenAPI file (needs DROVER_TEST_DATA)", () => {
  it.each([false, true])(
    "fits the adapter's requests and the simulator's replies, with olderApi %s",
    async (olderApi) => {
      const stock = [
        gpuType({ communityDph: 0.3, gpus: { 'EU-RO-1': 4, community: 4 } }),
        gpuType({ id: 'NVIDIA A40', gpus: {} }),
      ];
      const { market } = await simulatedRunPod({ olderApi, stock, startupSeconds: 3600, pageSize: 1 });
      const { exchange, faults, seen } = judge();
      const { origin } = await scriptedServer((response, request) => {
        void relay(market.url, request, response).then((reply) => exchange(request, reply));
      });
      const runPod = connect(origin);
      const send = (method: string, path: string, body?: object) =>
        fetch(origin + path, { method, headers: { authorization: `Bearer ${apiKey}` }, body: JSON.stringify(body) });

      for (const filter of ['cuda_vers>=13 num_gpus=2 verified=any', 'cuda_vers in [12.8,13]']) {
        const [{ offer }] = (await runPod.search({ filter, diskGb: 250 })).offers;
        const order = orderOf({
          offerId: offer.offer_id,
          needs: { ...offer, filter },
          imageLogin: '-u me -p pw',
          env: { '-p 1:22': '1' },
        });
        if ((await runPod.rent(order, yes)).kind === 'try_again') await runPod.rent(order, yes);
      }
      const [{ id }, other] = market.live();
      market.setStatus(id, 'RUNNING');
      await Promise.all([runPod.list(), runPod.lookUp(id), runPod.relabel(id, 'other'), runPod.checkMayDestroy()]);
      for (const action of ['stop', 'stop', 'start']) await send('POST', `/v2/pods/${id}/action`, { action });
      for (const path of ['datacenters', 'gpus', 'gpus/NVIDIA%20A40']) await send('GET', `/v2/catalog/${path}`);
      for (const fault of ['create-taken', 'create-throttled', 'create-no-credit', 'bad-key'] as const) {
        market.inject(fault);
        await runPod.rent(orderOf(), yes);
      }
      market.inject('destroy-404');
      await runPod.destroyMany([id, other.id]);
      await Promise.all([runPod.lookUp(id), runPod.charges(0, Date.now())]);

      // The only departure is the create's newer fields, which the adapter drops when they are refused.
      const newer = ['/gpu: minRamPerGpu', '/gpu: minVcpuCountPerGpu', ': entrypoint', ': cmd'];
      const departures = olderApi ? newer.slice(2) : newer;
      expect([...(olderApi ? faults : new Set(faults))].sort()).toEqual(
        departures.map((each) => `POST /v2/pods${each}`).sort(),
      );
      expect(seen.size).toBeGreaterThanOrEqual(20);
    },
  );
});
