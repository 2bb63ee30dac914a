import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import type { Provider } from '../../../domain/market/provider.js';
import { order, queryOf, vastThatAnswers } from './scripted-vast.js';

type Json = Record<string, unknown>;
interface Run {
  argv: string[];
  requests: { method: string; url: string; query: Record<string, string>; body: Json | null }[];
}

const folder = process.env.DROVER_TEST_DATA;
const read = <T>(name: string): T => JSON.parse(readFileSync(join(folder ?? '', 'vast', name), 'utf8'));

function cliRequest(command: string): { argv: string[] } & Run['requests'][number] {
  const run = read<{ runs: Run[] }>('cli-requests.json').runs.find(({ argv }) => argv.join(' ').includes(command));
  const request = run?.requests.at(-1);
  if (run === undefined || request === undefined) throw new Error(`No run of "${command}" was recorded`);
  return { argv: run.argv, ...request };
}

/** The CLI sends most numbers as strings. */
const withNumbers = (json: unknown): Json =>
  JSON.parse(JSON.stringify(json), (_, value) => (/^[\d.]+$/.test(value) ? Number(value) : value));

describe.skipIf(!folder)("beside Vast's own CLI and replies (needs DROVER_TEST_DATA)", () => {
  it.each(['disk_space>=250', 'gpu_name in', 'num_gpus gte 2'])('sends the same filter for "%s…"', async (start) => {
    const { argv, body } = cliRequest(start);
    const { vast, requests } = await vastThatAnswers({ body: { offers: [] } });
    await vast.search(queryOf(`${argv[2]}${argv.includes('-n') ? ' verified=any external=any rentable=any' : ''}`));
    const ours = { order: [['dph_total', 'asc']], type: 'on-demand', limit: 64, allocated_storage: 250 };
    expect(requests[0]?.body).toEqual({ ...withNumbers(body), disk_space: { gte: 250 }, ...ours });
  });

  it('creates with a part of the body of --ssh --direct --cancel-unavail', async () => {
    const { url, method, body } = cliRequest('--ssh --direct');
    const { vast, requests } = await vastThatAnswers({ body: read<Json>('reply-fragments.json').create_ok });
    const outcome = await vast.rent({ ...order, label: 'drover' }, async () => true);
    expect(outcome.kind).toBe('rented');
    expect([requests[0]?.method, requests[0]?.url.pathname]).toEqual([method, url]);
    expect(body).toMatchObject(requests[0]?.body ?? {});
  });

  it.each<[string, (vast: Provider) => Promise<unknown>]>([
    ['show instances --label drover', (vast) => vast.list('drover')],
    ['show instance 42', (vast) => vast.lookUp('42')],
    ['destroy instance 42 -y', (vast) => vast.destroy('42')],
    ['label instance 42 x', (vast) => vast.relabel('42', 'x')],
  ])('makes the request of "%s"', async (command, call) => {
    const cli = cliRequest(command);
    const isPaged = 'after_token' in cli.query;
    const pages = isPaged ? [{ instances: [], next_token: 'dG9r==' }, { instances: [] }] : [{ instances: null }];
    const { vast, requests } = await vastThatAnswers(...pages.map((body) => ({ body })));
    await call(vast);
    const ours = requests.at(-1);
    expect([ours?.method, ours?.url.pathname, ours?.body]).toEqual([cli.method, cli.url.split('?')[0], cli.body ?? {}]);
    const query = Object.entries(cli.query).map(([name, value]) => [name, value.replaceAll(' ', '')]);
    expect([...(ours?.url.searchParams ?? [])]).toEqual(query);
  });

  it("reads every real offer, and arrives at Vast's price for the 8 GB that it priced", async () => {
    const body = read<{ offers: { id: number; dph_total: number }[] }>('offers-2026-07-18.json');
    const { vast } = await vastThatAnswers({ body });
    const { offers } = await vast.search(queryOf('verified=any rentable=any', 8));
    expect(offers).toHaveLength(body.offers.length);
    for (const { offer } of offers) {
      expect(offer.dph).toBeCloseTo(body.offers.find(({ id }) => id === offer.offer_id)?.dph_total ?? 0, 9);
    }
  });

  it('filters real offers by the fields that replies spell differently', async () => {
    const body = read<{ offers: Json[] }>('offers-2026-07-18.json');
    const { vast } = await vastThatAnswers({ body });
    const { offers } = await vast.search(queryOf('geolocation notin [US] driver_version>=570', 8));
    const expected = body.offers.filter(
      (row) =>
        row.verification === 'verified' &&
        !String(row.geolocation).endsWith('US') &&
        Number.parseInt(String(row.driver_version), 10) >= 570,
    );
    expect(offers.length).toBeGreaterThan(0);
    expect(offers.map(({ offer }) => offer.offer_id).sort()).toEqual(expected.map((row) => row.id).sort());
  });

  it('reads a captured running machine as up and an outbid one as down', async () => {
    const captured = read<Record<string, Json>>('reply-fragments.json');
    const instances = [captured.show_running_2026_05_13?.instances, captured.instance_outbid_2026_11_01];
    const { vast } = await vastThatAnswers({ body: { instances } });
    expect(await vast.list()).toMatchObject([
      { condition: 'up', status: 'running' },
      { condition: 'down', status: 'exited (stopped by Vast)' },
    ]);
  });
});
