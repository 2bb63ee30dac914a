import { afterEach, describe, expect, it, vi } from 'vitest';
import { createLlm } from '../../../adapters/llm/index.js';
import type { ChatMessage } from '../../../domain/agent/llm.js';
import { fussy, refusal, type Script } from '../../../sim/llm/index.js';
import { launch, llmAgainst } from '../../support/llm.js';

const done: Script = () => ({ text: 'Done' });

afterEach(() => vi.unstubAllEnvs());

describe('the endpoint', () => {
  it.each(['/v1', '/v1/', '/v1/chat/completions', '/v1/chat/completions/', '/v1/models', '', '/', '/v1 \n'])(
    'is found from a base URL that ends in %j',
    async (ending) => {
      const { ask } = await llmAgainst(done, { client: (url) => ({ baseUrl: url.replace('/v1', ending) }) });
      expect((await ask()).content).toBe('Done');
    },
  );

  it('keeps the query of its URL', async () => {
    const { ask, server } = await llmAgainst(done, { client: (url) => ({ baseUrl: `${url}?api-version=1` }) });
    await ask();
    expect(server.visits[0]?.path).toBe('/v1/chat/completions?api-version=1');
  });

  it.each(['', 'localhost:8000', 'ftp://127.0.0.1', 'http://me:secret@127.0.0.1'])('cannot be %j', (baseUrl) => {
    expect(() => createLlm({ baseUrl, apiKey: null, model: null })).toThrow(/^AGENT_LLM_BASE_URL (?!.*secret)/);
  });

  it('takes a key as it is pasted, and refuses one that no header can hold', async () => {
    const { ask, server } = await llmAgainst(done, {
      server: { apiKey: 'sk-right' },
      client: () => ({ apiKey: ' Bearer sk-right\r\n' }),
    });
    expect((await ask()).content).toBe('Done');
    expect(() => createLlm({ baseUrl: server.url, apiKey: 'sk-a\nb', model: null })).toThrow('AGENT_LLM_API_KEY');
  });

  it('gets nothing from the OPENAI_ variables', async () => {
    for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) vi.stubEnv(`OPENAI_${name}`, 'foreign');
    vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Token: foreign');
    const { ask, server } = await llmAgainst(done);
    vi.stubEnv('OPENAI_BASE_URL', `${server.url}/foreign`);
    await ask();
    expect(JSON.stringify(server.visits)).not.toMatch(/foreign|authorization/);
  });

  it('is asked once for its model when none is named', async () => {
    const { ask, llm, server } = await llmAgainst(done, { server: { name: 'big' }, client: () => ({ model: null }) });
    await ask();
    await ask();
    expect(llm.model).toBe('big');
    expect(server.visits.filter(({ path }) => path === '/v1/models')).toHaveLength(1);
  });

  it('is asked again once the listed model has gone', async () => {
    const { ask, failure, server } = await llmAgainst(() => refusal(404, 'Gone'), { client: () => ({ model: null }) });
    expect((await failure()).kind).toBe('transient');
    server.use(done);
    await ask();
    expect(server.visits.filter(({ path }) => path === '/v1/models')).toHaveLength(2);
  });

  it('fails for good on a named model that it lacks', async () => {
    const { failure } = await llmAgainst(done, { server: { name: 'big' } });
    expect(await failure()).toMatchObject({ kind: 'permanent', message: expect.stringContaining('AGENT_LLM_MODEL') });
  });
});

describe('the request', () => {
  it('says nothing of tools when there are none', async () => {
    const { ask, server } = await llmAgainst(done);
    await ask({ tools: [], extraBody: { tool_choice: 'auto' } });
    expect(Object.keys(server.requests[0] ?? {}).sort()).toEqual(['max_tokens', 'messages', 'model']);
  });

  it.each([
    [{ top_k: 20 }, { top_k: 20, max_tokens: 4000 }],
    [{ max_tokens: 99 }, { max_tokens: 99 }],
    [{ max_tokens: null }, {}],
    [{ max_completion_tokens: 99 }, { max_completion_tokens: 99 }],
    [{ max_tokens: null, max_completion_tokens: 99 }, { max_completion_tokens: 99 }],
  ])('turns the extra fields %j into %j', async (extraBody, fields) => {
    const { ask, server } = await llmAgainst(done);
    await ask({ extraBody, tools: [] });
    expect(server.requests).toEqual([{ model: 'qwen', messages: expect.any(Array), ...fields }]);
  });

  it('is not sent when extra fields would replace what drover sets', async () => {
    const { failure, server } = await llmAgainst(done);
    expect((await failure({ extraBody: { stream: true } })).message).toContain('"stream"');
    expect(server.visits).toEqual([]);
  });

  it('adapts to rejected parameters, and stays adapted', async () => {
    const { ask, server } = await llmAgainst(fussy(done));
    await ask({ extraBody: { temperature: 0.2 } });
    await ask({ extraBody: { temperature: 0.2 } });
    expect(server.requests).toHaveLength(5);
    expect(server.requests[4]).toMatchObject({ max_completion_tokens: 4000, reasoning_effort: 'none' });
  });

  it('adapts two requests that were rejected at the same time', async () => {
    const { ask } = await llmAgainst(fussy(done));
    expect(await Promise.all([ask(), ask()])).toMatchObject([{ content: 'Done' }, { content: 'Done' }]);
  });

  it('lowers its output cap to what the model allows', async () => {
    const tooLarge = refusal(400, 'max_tokens is too large: 4000. This model supports at most 1024 completion tokens');
    const { ask, server } = await llmAgainst((request) => (request.max_tokens === 1024 ? done(request) : tooLarge));
    await ask();
    expect(server.requests.map((request) => request.max_tokens)).toEqual([4000, 1024]);
  });

  it('stops adapting when that does not help', async () => {
    const { failure, server } = await llmAgainst(() => refusal(400, "Unsupported parameter: 'max_tokens'"));
    expect((await failure()).kind).toBe('permanent');
    expect(server.requests).toHaveLength(2);
  });

  it('replays reasoning until the server rejects it', async () => {
    const messages: ChatMessage[] = [
      { role: 'user', content: 'Decide.' },
      { role: 'assistant', content: '', reasoning: 'Hm', toolCalls: [{ ...launch, id: 'a', defect: null }] },
      { role: 'tool', toolCallId: 'a', content: '{}' },
    ];
    const { ask, server } = await llmAgainst((request) =>
      request.messages[1]?.reasoning ? refusal(400, "property 'reasoning_content' is unsupported") : done(request),
    );
    await ask({ messages });
    expect(server.requests.map((request) => request.messages[1]?.reasoning_content)).toEqual(['Hm', undefined]);
  });
});
