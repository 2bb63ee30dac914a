import { describe, expect, it } from 'vitest';
import { gpuType } from '../../../sim/runpod/index.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { apiKey, connect, orderOf, simulatedRunPod, yes } from './simulated.js';

describe('renting on RunPod', () => {
  it.each<[number, object | string, object]>([
    [
      400,
      { detail: 'There are no longer any instances available with the requested specifications.' },
      { why: 'taken' },
    ],
    [400, { detail: 'mounts cannot be both persistent and network' }, { why: 'invalid' }],
    [400, { detail: 'Your account balance is too low to rent a pod.' }, { why: 'no_credit' }],
    [429, { detail: 'over the spending limit' }, { why: 'account' }],
    [401, { detail: 'invalid token' }, { why: 'bad_key', reason: expect.stringContaining('30 days') }],
    [403, { detail: 'this API key does not grant pods:write' }, { why: 'bad_key' }],
    [403, { detail: 'no access to this pool' }, { why: 'taken' }],
    [422, { detail: 'Request validation failed.', errors: ['$.env.CREDIT: too long'] }, { why: 'invalid' }],
    [308, '', { why: 'invalid', reason: expect.stringContaining('RUNPOD_URL') }],
    [500, { detail: 'There are no longer any instances available' }, { kind: 'unknown' }],
    [408, '', { kind: 'unknown' }],
    [201, { id: '../account' }, { kind: 'unknown' }],
    [201, { id: 'abc', status: 'ERROR' }, { kind: 'failed_to_start', id: 'abc' }],
    [202, { id: 'abc' }, { kind: 'failed_to_start', id: 'abc' }],
  ])('reads a %i with %j', async (status, body, outcome) => {
    const { origin, requests } = await scriptedServer({ status, body });
    expect(await connect(origin).rent(orderOf(), yes)).toMatchObject(outcome);
    expect(requests).toHaveLength(1);
  });

  it("takes no host with less memory than was offered, or with a CUDA below the filter's", async () => {
    const { market, runPod } = await simulatedRunPod();
    for (const host of [{ ramGb: 128 }, { cores: 16 }, { cudaVersion: '12.8' }]) {
      market.setStock([gpuType(host)]);
      const order = orderOf({ needs: { cpu_ram_gb: 256, cpu_cores: 32, filter: 'cuda_vers>=13' } });
      expect(await runPod.rent(order, yes)).toMatchObject({ kind: 'refused', why: 'taken' });
    }
  });

  it('rents in the place of the offer, with ports apart from the variables', async () => {
    const { rent } = await simulatedRunPod({ stock: [gpuType({ gpus: { 'US-KS-2': 2, 'EU-RO-1': 2 } })] });
    const pod = await rent({ env: { A: 'b c', '-p 80:8080': '1' }, diskGb: 99.5 });
    expect(pod).toMatchObject({
      place: 'EU-RO-1',
      ports: ['8080/tcp'],
      diskGb: 100,
      mount: { path: '/var/lib/drover' },
    });
    expect(pod.env).toEqual({ A: 'b c' });
  });

  it.each([
    [{ env: Object.fromEntries(Array.from({ length: 51 }, (_, at) => [`V${at}`, ''])) }, 'takes 50 variables'],
    [{ env: { '-p 53:53/udp': '1' } }, 'only TCP'],
    [{ imageLogin: 'me:s3cret' }, 'must have the form'],
    [{ offerId: 'runpod:nonsense' }, 'has no offer'],
  ])('refuses an order that RunPod cannot take, and sends nothing (%#)', async (changes, words) => {
    const { market, runPod } = await simulatedRunPod();
    expect(await runPod.rent(orderOf(changes), yes)).toMatchObject({
      why: 'invalid',
      reason: expect.stringContaining(words),
    });
    expect(await runPod.rent(orderOf(changes), async () => false)).toEqual({ kind: 'unsent' });
    expect(market.requests('create')).toBe(0);
  });

  it('does without the newer fields once RunPod has refused them, and still replaces the entrypoint', async () => {
    const { market, runPod, rent } = await simulatedRunPod({ olderApi: true });
    expect(await runPod.rent(orderOf(), yes)).toMatchObject({ kind: 'try_again' });
    const { id } = await rent();
    expect(market.commandOf(id, ['python3', 'serve.py']).slice(0, 2)).toEqual(['/bin/sh', '-c']);
    expect(market.rentals()).toHaveLength(1);
  });
});

describe('a private image on RunPod', () => {
  const image = 'ghcr.io/acme/prover:1';
  const loginWith = (password: string) => ({ image, imageLogin: `-u me -p "${password}" ghcr.io` });

  it('is pulled with a login that is stored once, however many pods and processes use it', async () => {
    const { market, rent } = await simulatedRunPod({ startupSeconds: 0.05 });
    market.setPrivateImage(image, { username: 'me', password: 'two words' });
    const without = await rent({ image });
    const pods = await Promise.all([1, 2, 3].map(() => rent(loginWith('two words'))));
    await connect(market.url).rent(orderOf(loginWith('two words')), yes);
    await expect
      .poll(() => pods.map(({ status }) => status), { timeout: 20_000 })
      .toEqual(['RUNNING', 'RUNNING', 'RUNNING']);
    expect(without.status).toBe('STARTING');
    expect([market.requests('create_registry'), market.registries().length]).toEqual([1, 1]);
  });

  it('finds the login again when the reply to storing it was lost', async () => {
    const { market, runPod, rent } = await simulatedRunPod();
    market.inject('registry-then-drop');
    expect(await runPod.rent(orderOf(loginWith('first')), yes)).toMatchObject({ kind: 'try_again' });
    expect([(await rent(loginWith('first'))).registry]).toEqual(market.registries().map(({ id }) => id));
  });

  it("deletes its earlier logins once no pod uses them, and nobody else's", async () => {
    const { market, runPod, rent } = await simulatedRunPod();
    const passwords = () => market.registries().map(({ password }) => password);
    await runPod.destroy((await rent({ ...loginWith('theirs'), label: 'drover:default:ffffffff:1' })).id);
    const first = await rent(loginWith('first'));
    await rent(loginWith('second'));
    expect(passwords()).toEqual(['theirs', 'first', 'second']);
    await runPod.destroy(first.id);
    await rent(loginWith('second'));
    expect(passwords()).toEqual(['theirs', 'second']);
    expect(market.registries()[1].name).not.toMatch(new RegExp(`second|${apiKey}`));
  });

  it.each([
    ['acme/prover', '-u me -p pw', true],
    ['acme/prover', '--username=me --password pw https://index.docker.io/v1/', true],
    ['localhost:5000/prover', "-p 'pw' -u me localhost:5000", true],
    ['ubuntu:22.04', '-u me -p pw ghcr.io', false],
    ['ghcr.io/acme/prover', '-u me -p pw', false],
  ])("gives the login only to the image's own registry: %s with %s", async (image, imageLogin, isGiven) => {
    const { market, rent } = await simulatedRunPod();
    expect((await rent({ image, imageLogin })).registry !== null).toBe(isGiven);
    expect(market.registries()).toMatchObject(isGiven ? [{ username: 'me', password: 'pw' }] : []);
  });
});
