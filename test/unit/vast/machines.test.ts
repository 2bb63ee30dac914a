import { describe, expect, it } from 'vitest';
import type { Machine } from '../../../domain/market/provider.js';
import { hashNodeToken } from '../../../operations/instance/node-token.js';
import type { Scripted } from '../../support/scripted-server.js';
import { badKey, tooFrequent, vastThatAnswers } from './scripted-vast.js';
import { simulatedVast } from './simulated.js';

const page = (ids: number[], rest: object = {}): Scripted => ({
  body: { success: true, instances: ids.map((id) => ({ id, label: null, actual_status: null })), ...rest },
});

async function shown(row: object): Promise<Machine | null> {
  const { vast } = await vastThatAnswers({ body: { instances: { id: 42, ...row } } });
  return vast.lookUp('42');
}

describe('a listing', () => {
  it('follows every page, and waits out a 429 between them', async () => {
    const first = page([1, 2], { next_token: 'a+b==' });
    const { vast, requests } = await vastThatAnswers(first, tooFrequent, page([3], { total_instances: 3 }));
    expect((await vast.list()).map((machine) => machine.id)).toEqual(['1', '2', '3']);
    expect(requests.map(({ url }) => url.searchParams.get('after_token'))).toEqual([null, 'a+b==', 'a+b==']);
  });

  it.each<[string, ...Scripted[]]>([
    ['an error under 200', { body: { success: false, error: 'deprecated_endpoint', instances: [] } }],
    ['a 410', { status: 410, body: { error: 'deprecated_endpoint' } }],
    ['a bare array', { body: [] }],
    ['no instances', { body: { success: true, instances: null } }],
    ['a failure on page 2', page([1], { next_token: 'a' }), { status: 500, body: '' }],
    ['pages without end', page([1], { next_token: 'a' })],
    ['fewer rows than its total', page([1], { total_instances: 2 })],
    ['a row without an id', { body: { instances: [{ id: 1 }, { label: 'x' }] } }],
  ])('is an error when Vast answers with %s', async (_, ...script) => {
    const { vast } = await vastThatAnswers(...script);
    await expect(vast.list()).rejects.toThrow(/^Cannot list machines/);
  });

  it('holds only the label asked for, even if Vast ignores the filter', async () => {
    const instances = [
      { id: 1, label: 'a' },
      { id: 2, label: 'ab' },
    ];
    const { vast } = await vastThatAnswers({ body: { instances } });
    expect((await vast.list('a')).map((machine) => machine.id)).toEqual(['1']);
  });
});

describe('a machine', () => {
  it.each([
    [{ actual_status: null }, 'starting'],
    [{ actual_status: 'loading', status_msg: 'Error response from daemon' }, 'starting'],
    [{ actual_status: 'a new word' }, 'starting'],
    [{ actual_status: 'running', intended_status: 'running' }, 'up'],
    [{ actual_status: 'exited', status_msg: 'success, running' }, 'down'],
    [{ actual_status: 'offline' }, 'down'],
    [{ actual_status: 'loading', intended_status: 'stopped' }, 'down'],
    [{ actual_status: null, intended_status: 'stopped', cur_state: 'stopped', next_state: 'stopped' }, 'down'],
    [{ actual_status: 'created', status_msg: 'Error: OCI runtime create failed: …' }, 'down'],
  ])('with %j is %s', async (row, condition) => {
    expect((await shown(row))?.condition).toBe(condition);
  });

  it.each([
    ['manifest for a/b:2 not found: manifest unknown: manifest unknown', true],
    ['manifest unknown', true],
    ['no matching manifest for linux/amd64 in the manifest list entries', true],
    ["pull access denied for a/b, repository does not exist or may require 'docker login'", true],
    ['Head "https://registry.example/v2/a/b/manifests/2": denied', true],
    ['Head "https://registry.example/v2/a/b/manifests/2": unauthorized', true],
    ['unauthorized: authentication required', true],
    ['toomanyrequests: You have reached your pull rate limit.', true],
    ['Get "https://registry.example/v2/": net/http: TLS handshake timeout', false],
    ['write /var/lib/docker/tmp/blob: no space left on device', false],
    ['OCI runtime create failed: open /dev/nvidia0: permission denied', false],
  ])('that Docker told "%s" has a problem with its image: %s', async (said, isImage) => {
    const status_msg = `Error response from daemon: ${said}`;
    expect((await shown({ actual_status: 'loading', status_msg }))?.imageProblem).toBe(
      isImage ? status_msg : undefined,
    );
    expect((await shown({ actual_status: 'running', status_msg }))?.imageProblem).toBeUndefined();
  });

  it('shows its price, start and hardware, and none of its secrets', async () => {
    const secrets = { extra_env: [['A', 's3cret']], onstart: 's3cret', jupyter_token: 's3cret' };
    const row = { dph_total: 0.35, start_date: 1.5, gpu_name: 'L4', status_msg: 'run -e TOKEN=s3cret failed' };
    const machine = await shown({ ...secrets, ...row });
    expect(machine).toMatchObject({ dph: 0.35, startedAtMs: 1500, offer: { gpu_name: 'L4', num_gpus: 0 } });
    expect(JSON.stringify(machine)).not.toContain('s3cret');
  });

  it.each([{ extra_env: [null, ['DROVER_NODE_TOKEN', 'drn_1']] }, { extra_env: { DROVER_NODE_TOKEN: 'drn_1' } }])(
    'gives its image and the hash of the node token in %j',
    async (row) => {
      const machine = await shown({ ...row, image_uuid: 'example/prover:1' });
      expect(machine).toMatchObject({ image: 'example/prover:1', nodeTokenHash: hashNodeToken('drn_1') });
    },
  );

  it("is reached directly once it has a port, else by Vast's proxy, and never by a name that is a command", async () => {
    const proxied = { ssh_host: 'ssh7.example', ssh_port: 37_044, public_ipaddr: '203.0.113.9\n' };
    const ports = { '22/tcp': [{ HostPort: '20000' }] };
    expect((await shown(proxied))?.ssh).toEqual({ host: 'ssh7.example', port: 37_044 });
    expect((await shown({ ...proxied, ports }))?.ssh).toEqual({ host: '203.0.113.9', port: 20_000 });
    expect((await shown({ ports, public_ipaddr: 'x; echo hi' }))?.ssh).toBeNull();
  });
});

const unclear: [string, Scripted, string][] = [
  ["a bad key's 404", badKey, 'bad_key'],
  ["an expired session's 404", { status: 404, body: { error: 'not_found', msg: 'Session expired.' } }, 'bad_key'],
  ['an expired session under 200', { body: { instances: null, msg: 'Session expired.' } }, 'bad_key'],
  ['a two-factor gate', { status: 404, body: { error: 'no_such_instance', msg: '2FA is required' } }, 'bad_key'],
  ['a bare 404', { status: 404, body: 'Not Found' }, 'rejected'],
  ['a failure under 200', { body: { success: false, instances: null } }, 'rejected'],
  ['a web page', { body: '<html>Sign in to the network</html>' }, 'unavailable'],
  ['a 502', { status: 502, body: { instances: null } }, 'unavailable'],
  ['429 after 429', tooFrequent, 'throttled'],
];

describe('a look-up', () => {
  it.each([{ body: { instances: null } }, { status: 404, body: { error: 'no_such_instance' } }])(
    'takes %j as proof that the machine is gone',
    async (reply) => {
      expect(await (await vastThatAnswers(reply)).vast.lookUp('42')).toBeNull();
    },
  );

  it.each([
    ...unclear,
    ['an empty object', { body: {} }, 'unavailable'],
    ['an empty list', { body: { instances: [] } }, 'unavailable'],
    ['a list of two', { body: { instances: [{ id: 42 }, { id: 43 }] } }, 'unavailable'],
    ['another machine', { body: { instances: { id: 43 } } }, 'unavailable'],
  ] satisfies typeof unclear)('proves nothing by %s', async (_, reply, kind) => {
    await expect((await vastThatAnswers(reply)).vast.lookUp('42')).rejects.toMatchObject({ kind });
  });
});

describe('a look-up that is answered with a list', () => {
  it('finds the machine, and then that it is gone', async () => {
    const { market, vast } = await simulatedVast({ offers: [], showsAsList: true });
    const id = String(market.addForeign().id);
    expect(await vast.lookUp(id)).toMatchObject({ id, condition: 'up' });
    await vast.destroy(id);
    expect(await vast.lookUp(id)).toBeNull();
  });

  it('does not take an empty one for gone while the listing has the machine', async () => {
    const listing = { body: { instances: [{ id: 42 }], total_instances: 1 } };
    const { vast } = await vastThatAnswers({ body: { instances: [] } }, listing);
    expect(await vast.lookUp('42')).toMatchObject({ id: '42' });
  });
});

describe('the check of the right to destroy', () => {
  it('passes when Vast complains only of the id', async () => {
    const { vast } = await vastThatAnswers({ status: 400, body: { error: 'invalid_args' } });
    await expect(vast.checkMayDestroy()).resolves.toBeUndefined();
  });

  it.each(unclear)('fails on %s', async (_, reply, kind) => {
    await expect((await vastThatAnswers(reply)).vast.checkMayDestroy()).rejects.toMatchObject({ kind });
  });
});

describe('destroying', () => {
  it.each([
    { body: { success: true } },
    { status: 404, body: { success: false, error: 'not_found' } },
    { status: 404, body: { success: false, error: 'no_such_instance' } },
  ])('is accepted by %j', async (reply) => {
    await expect((await vastThatAnswers(reply)).vast.destroy('42')).resolves.toBeUndefined();
  });

  it.each(unclear)('fails on %s', async (_, reply, kind) => {
    await expect((await vastThatAnswers(reply)).vast.destroy('42')).rejects.toMatchObject({ kind });
  });

  it('joins a call for the same machine that is under way, but not one that has ended', async () => {
    const { vast, requests } = await vastThatAnswers({ body: { success: true } });
    await Promise.all([vast.destroy('42'), vast.destroy('42'), vast.destroy('43')]);
    expect(requests).toHaveLength(2);
    await vast.destroy('42');
    expect(requests).toHaveLength(3);
  });
});
