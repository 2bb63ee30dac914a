import { expect, it, vi } from 'vitest';
import { outages, overflows, refusal, refusals, silentOverflow } from '../../../sim/llm/index.js';
import { launch, llmAgainst } from '../../support/llm.js';

it.each(Object.entries(outages))('reports %s as transient, after one request', async (_, script) => {
  const { failure, server } = await llmAgainst(script);
  expect((await failure()).kind).toBe('transient');
  expect(server.requests).toHaveLength(1);
});

it.each(Object.entries(refusals))('reports %s as permanent, after one request', async (_, script) => {
  const { failure, server } = await llmAgainst(script);
  expect((await failure()).kind).toBe('permanent');
  expect(server.requests).toHaveLength(1);
});

it.each(Object.entries(overflows))('reads an overflow and the context size from %s', async (_, overflow) => {
  const { failure } = await llmAgainst(() => overflow(8192));
  expect(await failure()).toMatchObject({ kind: 'overflow', hints: { contextTokens: 8192 } });
});

it('refuses a decision made on a silently shortened prompt, but not one made on all of it', async () => {
  const messages = [{ role: 'user', content: 'the fleet is short '.repeat(1500) } as const];
  const { failure, ask, server } = await llmAgainst(silentOverflow(4096, launch));
  expect(await failure({ messages })).toMatchObject({
    kind: 'overflow',
    message: expect.stringContaining('OLLAMA_CONTEXT_LENGTH'),
  });
  server.use(silentOverflow(6000, launch));
  expect((await ask({ messages })).toolCalls).toHaveLength(1);
});

it("keeps the server's words from an error without a wrapper, and says what to do", async () => {
  const { failure } = await llmAgainst(refusals.noToolParser);
  expect((await failure()).message).toMatch(/requires a tool parser.*--enable-auto-tool-choice/);
});

it('does not take a throttle that speaks of tokens for an overflow', async () => {
  const { failure } = await llmAgainst(() => refusal(429, 'max_tokens is too large for what is left this minute'));
  expect((await failure()).kind).toBe('transient');
});

it.each([
  [{ 'retry-after': '65' }, 65_000],
  [{ 'retry-after': '1', 'retry-after-ms': '250' }, 250],
  [{ 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' }, 3_600_000],
  [{ 'retry-after': '-5' }, undefined],
  [{ 'retry-after': 'soon' }, undefined],
])('turns %j into a wait of %s ms', async (headers, retryAfterMs) => {
  const { failure } = await llmAgainst(() => ({ ...refusal(429, 'Slow down'), headers }));
  expect((await failure()).hints.retryAfterMs).toBe(retryAfterMs);
});

it.each(['hang', 'stall'] as const)('gives up at the deadline on a %s', async (answer) => {
  const { failure } = await llmAgainst(() => answer);
  expect(await failure({ timeoutMs: 200 })).toMatchObject({
    kind: 'transient',
    message: 'The LLM did not answer within 200ms.',
  });
});

it('stops waiting when cancelled, and sends nothing once it is', async () => {
  const { failure, server } = await llmAgainst(() => 'hang');
  const cancel = new AbortController();
  const failed = failure({ signal: cancel.signal, timeoutMs: 600_000 });
  await vi.waitUntil(() => server.requests.length > 0, 20_000);
  cancel.abort();
  expect((await failed).message).toContain('cancelled');
  expect((await failure({ signal: cancel.signal })).message).toContain('cancelled');
  expect(server.requests).toHaveLength(1);
});

it('names the address and the cause when the connection fails', async () => {
  const { failure, server } = await llmAgainst(outages.down);
  expect((await failure()).message).toBe(`Cannot reach the LLM at ${server.url}: other side closed`);
});

it('refuses a reply over 1 MiB', async () => {
  const { failure } = await llmAgainst(() => ({ text: 'x'.repeat(2 ** 21) }));
  expect((await failure()).message).toContain('over 1 MiB');
});

it('keeps the key out of an error that quotes it', async () => {
  const { failure } = await llmAgainst(outages.down, {
    server: { apiKey: 'sk-right' },
    client: () => ({ apiKey: 'sk-wrong-123' }),
  });
  const { kind, message } = await failure();
  expect(kind).toBe('permanent');
  expect(message).toMatch(/Bearer \[redacted\].*AGENT_LLM_API_KEY/);
});

it('follows no redirect', async () => {
  const { failure, server } = await llmAgainst(() => ({ status: 307, body: '', headers: { location: '/other' } }));
  expect((await failure()).message).toContain('redirects');
  expect(server.visits).toHaveLength(1);
});

it('makes one bounded line of a long error page', async () => {
  const { failure } = await llmAgainst(() => ({ status: 500, body: '\u001b[31mline\0\n'.repeat(5000) }));
  expect((await failure()).message).toMatch(/^\P{Cc}{100,500}$/u);
});
