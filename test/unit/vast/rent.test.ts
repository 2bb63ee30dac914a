import { describe, expect, it } from 'vitest';
import { createVast } from '../../../adapters/vast/index.js';
import { type Scripted, scriptedServer } from '../../support/scripted-server.js';
import { apiKey, badKey, order, tooFrequent, vastThatAnswers } from './scripted-vast.js';

const yes = async (): Promise<boolean> => true;
const refused = (why: string): object => ({ kind: 'refused', why });
const unknown = { kind: 'unknown' };

const cases: [string, Scripted, object][] = [
  ['a contract', { body: { success: true, new_contract: 9 } }, { kind: 'rented', id: '9' }],
  ['a failure with a contract', { body: { success: false, new_contract: 9 } }, { kind: 'failed_to_start', id: '9' }],
  ['a 410 with a contract', { status: 410, body: { new_contract: '9' } }, { kind: 'failed_to_start', id: '9' }],
  ['a 410', { status: 410, body: { error: 'no_such_ask' } }, refused('taken')],
  ['no_such_ask in msg', { status: 404, body: { error: 'invalid_args', msg: 'no_such_ask' } }, refused('taken')],
  ['no_such_ask under 200', { body: { success: false, error: 'no_such_ask' } }, refused('taken')],
  ['a GPU conflict', { status: 400, body: { error: 'invalid_args', msg: 'GPU conflict' } }, refused('taken')],
  ['a lack of credit', { status: 400, body: { error: 'insufficient_credit' } }, refused('no_credit')],
  ["a bad key's 404", badKey, refused('bad_key')],
  ['a 400', { status: 400, body: { error: 'invalid_args', msg: 'len(image) > 1024' } }, refused('invalid')],
  ['a spending limit', { status: 400, body: { error: 'invalid_args', msg: 'spend_rate_limit' } }, refused('account')],
  ['a spending limit under 429', { status: 429, body: { error: 'spend_rate_limit' } }, refused('account')],
  ['a spending limit under 200', { body: { success: false, error: 'spend_rate_limit' } }, refused('account')],
  ['a missing SSH key', { status: 400, body: { error: 'no_ssh_key_for_vm' } }, refused('account')],
  ['a missing permission', { status: 403, body: { error: 'not_authorized' } }, refused('bad_key')],
  ['a 429', tooFrequent, { kind: 'try_again' }],
  ['a 502', { status: 502, body: '<html>Bad gateway</html>' }, unknown],
  ['a 503 that sounds like a refusal', { status: 503, body: 'Service not available' }, unknown],
  ['a 408', { status: 408, body: '' }, unknown],
  ['a 303', { status: 303, body: '' }, unknown],
  ['a success without a contract', { body: { success: true } }, unknown],
  ['a failure under 200 with no known cause', { body: { success: false, msg: 'oops' } }, unknown],
  ['an unreadable contract', { status: 400, body: { new_contract: 'C.9' } }, unknown],
  ['half a JSON document', { body: '{"success":true,"new_con' }, unknown],
  ['a dropped connection', (response) => response.destroy(), unknown],
  ['a connection dropped mid-reply', (response) => response.write('{"succ', () => response.destroy()), unknown],
];

describe('renting', () => {
  it.each(cases)('sends one create and understands %s', async (_, reply, outcome) => {
    const { vast, requests } = await vastThatAnswers(reply);
    expect(await vast.rent(order, yes)).toMatchObject(outcome);
    expect(requests).toHaveLength(1);
  });

  it('does not know the outcome when Vast hangs', async () => {
    const { origin } = await scriptedServer(() => {});
    const vast = createVast({ origin, apiKey, pace: null, timeoutMs: 1000 });
    expect(await vast.rent(order, yes)).toEqual({ kind: 'unknown', reason: "Vast's reply was lost (no answer in 1s)" });
  });

  it('may try again when the TLS handshake fails', async () => {
    const { origin, requests } = await scriptedServer();
    const vast = createVast({ origin: origin.replace('http:', 'https:'), apiKey, pace: null });
    expect(await vast.rent(order, yes)).toMatchObject({ kind: 'try_again' });
    expect(requests).toEqual([]);
  });

  it('asks for permission after the wait for its turn, and sends nothing without it', async () => {
    const { origin, requests } = await scriptedServer();
    const steps: string[] = [];
    const claim = async (): Promise<number> => (steps.push('claim') < 2 ? 5 : 0);
    const outcome = await createVast({ origin, apiKey, pace: { claim } }).rent(order, async () => !steps.push('ask'));
    expect([outcome, steps, requests]).toEqual([{ kind: 'unsent' }, ['claim', 'claim', 'ask'], []]);
  });

  it.each<[string, (body: string) => string]>([
    ['as it is', (body) => body],
    ['escaped again', (body) => JSON.stringify(body)],
    ['cut short', (body) => body.slice(0, body.indexOf('Zk81') + 12)],
    ['URL-encoded', (body) => new URLSearchParams({ body }).toString()],
  ])('hides the secrets when Vast echoes the request %s', async (_, echo) => {
    const { vast } = await vastThatAnswers((response, { body, headers }) => {
      const msg = `Bad request ${echo(JSON.stringify([headers.authorization, body.image_login, body.env]))}`;
      response.writeHead(400).end(JSON.stringify({ error: 'invalid_args', msg }));
    });
    const env = { DROVER_NODE_TOKEN: 'Zk81-wQ7pLm3x"Vv/92rT0aa' };
    const outcome = JSON.stringify(await vast.rent({ ...order, env, imageLogin: '-u me -p hunt3r r.example' }, yes));
    expect(outcome).toMatch(/invalid_args: Bad request .*\[hidden\]/);
    expect(outcome).not.toMatch(/Zk81|wQ7p|92rT|hunt3r|5f0c1e/);
  });
});
