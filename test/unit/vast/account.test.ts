import { describe, expect, it } from 'vitest';
import { createVast } from '../../../adapters/vast/index.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { apiKey, vastThatAnswers } from './scripted-vast.js';

describe('the account', () => {
  it.each([
    [{ credit: 25.5, balance: 0 }, 25.5],
    [{ credit: 0, balance: -3 }, -3],
    [{ balance: 7 }, 7],
    [{ balance: 0 }, null],
  ])('with %j can spend %s', async (money, creditUsd) => {
    const { vast } = await vastThatAnswers({ body: { id: 5, api_key: apiKey, ...money } });
    expect(await vast.account()).toEqual({ id: '5', creditUsd });
  });

  it.each([
    ['ssh-rsa AAAA', { status: 502, body: '' }, true],
    [null, { body: [{ id: 1, deleted_at: null }] }, true],
    [null, { body: { ssh_keys: [{ id: 1 }] } }, true],
    [null, { body: [{ id: 1, deleted_at: 17 }] }, false],
    ['', { status: 404, body: { msg: 'No SSH keys found' } }, false],
    [null, { status: 404, body: 'Not Found' }, null],
  ])('with the SSH key %j and the list %j has one: %s', async (ssh_key, list, hasKey) => {
    const { vast } = await vastThatAnswers({ body: { id: 5, ssh_key } }, list);
    expect(await vast.hasSshKey()).toBe(hasKey);
  });

  it('gives the charges of machines from every page, and not those of volumes', async () => {
    const row = (source: string): object => ({ source, start: 10, end: 20, amount: 1.5 });
    const { vast } = await vastThatAnswers(
      { body: { results: [row('instance-1'), row('volume-2')], next_token: 'a' } },
      { body: { results: [row('instance-3')], total: 3, next_token: null } },
    );
    const charge = { startMs: 10_000, endMs: 20_000, usd: 1.5 };
    expect(await vast.charges(0, 30_000)).toEqual(['C.1', 'C.3'].map((machine) => ({ machine, ...charge })));
  });
});

describe('a request', () => {
  it('carries the key, trimmed, under the path of VAST_URL', async () => {
    const { origin, requests } = await scriptedServer({ body: '\ufeff{"id":5}' });
    await createVast({ origin: `${origin}/vast/`, apiKey: ` ${apiKey}\r\n`, pace: null }).account();
    expect(requests[0]?.headers.authorization).toBe(`Bearer ${apiKey}`);
    expect(requests[0]?.url.pathname).toBe('/vast/api/v0/users/current/');
  });

  it('follows no redirect', async () => {
    const elsewhere = await scriptedServer({ body: { id: 5 } });
    const { vast } = await vastThatAnswers({ status: 308, headers: { location: elsewhere.origin }, body: '' });
    await expect(vast.account()).rejects.toThrow(/check VAST_URL/);
    expect(elsewhere.requests).toEqual([]);
  });

  it('gives up on a reply that never ends', async () => {
    const { origin } = await scriptedServer((response) => response.write('{'));
    const vast = createVast({ origin, apiKey, pace: null, timeoutMs: 200 });
    await expect(vast.account()).rejects.toThrow(/no answer in 200ms/);
  });

  it('gives up on a reply of over 8 MiB', async () => {
    const { vast } = await vastThatAnswers({ body: ' '.repeat(9 * 1024 * 1024) });
    await expect(vast.account()).rejects.toThrow(/over 8 MiB/);
  });

  it('is never made with a key that cannot be one', () => {
    expect(() => createVast({ origin: 'http://127.0.0.1', apiKey: 'a\nb', pace: null })).toThrow(/VAST_API_KEY must/);
  });
});
