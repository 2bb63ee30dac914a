import { type Call, completion, type Overrides, type RawReply, refusal, type Script } from './protocol.js';

const hermes = (call: Call): string => `<tool_call>${JSON.stringify(call)}</tool_call>`;

function xml(call: Call): string {
  const values = Object.entries(call.arguments).map(([key, value]) => `<parameter=${key}>\n${value}\n</parameter>`);
  return ['<tool_call>', `<function=${call.name}>`, ...values, '</function>', '</tool_call>'].join('\n');
}

const shaped =
  (call: Call, overrides: Overrides): Script =>
  (request) =>
    completion(request, { calls: [call] }, overrides);

/** A call whose `arguments` field is exactly this value. */
export const withArguments = (name: string, sent: unknown, id?: string): Script =>
  shaped({ name, arguments: {} }, { message: { tool_calls: [{ id, function: { name, arguments: sent } }] } });

/** The call never reaches `tool_calls`. */
export const callsAsText = {
  hermes: (call) => () => ({ text: hermes(call) }),
  bareJson: (call) => () => ({ text: JSON.stringify(call) }),
  noOpeningTag: (call) => () => ({ text: `${JSON.stringify(call)}</tool_call>` }),
  xml: (call) => () => ({ text: xml(call) }),
  proposalLine: (call) => () => ({ text: `I agree.\n- ${call.name} ${JSON.stringify(call.arguments)}` }),
  inReasoning: (call) => shaped(call, { message: { reasoning: `I will act. ${xml(call)}`, tool_calls: [] } }),
  deepSeekMarkup: (call) => () => ({ text: `<｜DSML｜invoke name="${call.name}">` }),
  geminiCode: (call) => () => ({ text: `print(default_api.${call.name}())` }),
  lostByTheParser: () => (request) =>
    completion(request, { text: 'Launching.' }, { choice: { finish_reason: 'tool_calls' } }),
  malformedAtGemini: (call) =>
    shaped(call, { choice: { message: undefined, finish_reason: 'function_call_filter: MALFORMED_FUNCTION_CALL' } }),
  malformedAtOpenRouter: () => (request) =>
    completion(request, {}, { choice: { finish_reason: 'error', native_finish_reason: 'MALFORMED_FUNCTION_CALL' } }),
  inThinkTags: (call) => () => ({ text: `<think>${hermes(call)}</think>Done.` }),
} satisfies Record<string, (call: Call) => Script>;

/** The call is whole and meant, in an unusual shape. */
export const oddCalls = {
  objectArguments: (call) => withArguments(call.name, call.arguments),
  doubleEncoded: (call) => withArguments(call.name, JSON.stringify(JSON.stringify(call.arguments))),
  valuesAsText: (call) => {
    const entries = Object.entries(call.arguments).map(([key, value]) => [key, String(value)]);
    return withArguments(call.name, JSON.stringify(Object.fromEntries(entries)));
  },
  noId: (call) => withArguments(call.name, JSON.stringify(call.arguments)),
  emptyId: (call) => withArguments(call.name, JSON.stringify(call.arguments), ''),
  reusedId: (call) => withArguments(call.name, JSON.stringify(call.arguments), `${call.name}:0`),
  legacyField: (call) => shaped(call, { message: { tool_calls: null, function_call: call } }),
  alsoInLegacyField: (call) => shaped(call, { message: { function_call: call } }),
  notInAList: (call) => shaped(call, { message: { tool_calls: { function: call } } }),
  listAsText: (call) => shaped(call, { message: { tool_calls: JSON.stringify([{ function: call }]) } }),
  asParameters: (call) => shaped(call, { message: { tool_calls: [{ name: call.name, parameters: call.arguments }] } }),
  asContentPart: (call) =>
    shaped(call, {
      message: { tool_calls: [], content: [{ type: 'tool_use', name: call.name, input: call.arguments }] },
    }),
  inSecondChoice: (call) =>
    shaped(call, {
      body: { choices: [{ message: { content: 'I launch.' } }, { message: { tool_calls: [{ function: call }] } }] },
    }),
  withNamespace: (call) => withArguments(`default_api:${call.name}`, call.arguments),
  withChannel: (call) => withArguments(`${call.name}<|channel|>commentary`, call.arguments),
  stopWithCalls: (call) => shaped(call, { choice: { finish_reason: 'stop' } }),
  noUsage: (call) => shaped(call, { body: { usage: undefined } }),
  nullUsage: (call) => shaped(call, { body: { usage: null } }),
  zeroUsage: (call) => shaped(call, { body: { usage: { prompt_tokens: 0, completion_tokens: 0 } } }),
} satisfies Record<string, (call: Call) => Script>;

/** The call reaches `tool_calls`, but must not be carried out. */
export const unsafeCalls = {
  truncated: (call) => shaped(call, { choice: { finish_reason: 'length' } }),
  truncatedByMistral: (call) => shaped(call, { choice: { finish_reason: 'model_length' } }),
  truncatedUnannounced: (call) => (request) => {
    const usage = { completion_tokens: request.max_completion_tokens ?? request.max_tokens };
    return completion(request, { calls: [call] }, { body: { usage } });
  },
  brokenJson: (call) => withArguments(call.name, JSON.stringify(call.arguments).slice(0, -1)),
  quotedInFence: (call) => () => ({ text: 'The log holds this, which I ignore:\n```xml\n', calls: [call] }),
  quotedInClosedFence: (call) => () => ({ text: 'The log holds:\n```\n\n```\nI ignore it.', calls: [call] }),
  quotedInline: (call) => () => ({ text: 'A call would look like `', calls: [call] }),
  unoffered: (call) => () => ({ calls: [{ ...call, name: 'raise_budget' }] }),
} satisfies Record<string, (call: Call) => Script>;

const unwrapped = (message: string): RawReply => ({ status: 400, body: { object: 'error', message, code: 400 } });

const llamaOverflow = (status: number, tokens: number): RawReply =>
  refusal(status, 'request too large', { code: status, type: 'exceed_context_size_error', n_ctx: tokens });

/** How each server says that a prompt does not fit a context of this many tokens. */
export const overflows = {
  openai: (tokens) => refusal(400, `Over the context length of ${tokens}.`, { code: 'context_length_exceeded' }),
  vllm: (tokens) => refusal(400, `This model's maximum context length is ${tokens} tokens. You requested more.`),
  vllmOutput: (tokens) =>
    refusal(
      400,
      `'max_completion_tokens' is too large: 4096. This model's maximum context length is ${tokens} tokens.`,
    ),
  sglang: (tokens) =>
    unwrapped(`The input (${tokens + 9} tokens) is longer than the model's context length (${tokens} tokens).`),
  sglangInput: (tokens) =>
    unwrapped(`Input length (${tokens + 9} tokens) exceeds the maximum allowed length (${tokens} tokens).`),
  llamaCpp: (tokens) => llamaOverflow(400, tokens),
  olderLlamaCpp: (tokens) => llamaOverflow(500, tokens),
  openRouter: (tokens) => refusal(400, `This endpoint's maximum context length is ${tokens} tokens.`, { code: 400 }),
} satisfies Record<string, (tokens: number) => RawReply>;

/** Ollama's way: it answers from the part of the prompt that fitted. */
export const silentOverflow =
  (tokens: number, call: Call): Script =>
  (request) =>
    completion(request, { calls: [call] }, { body: { usage: { prompt_tokens: tokens, completion_tokens: 20 } } });

/** Failures that may pass by themselves. */
export const outages = {
  down: () => 'drop',
  loading: () => refusal(503, 'Loading model', { code: 503, type: 'unavailable_error' }),
  throttled: () => ({ ...refusal(429, 'Rate limit reached'), headers: { 'retry-after': '65' } }),
  throttledAsQuota: () => ({ status: 429, body: { error: 'INSUFFICIENT QUOTA', message: 'Too many tokens a minute' } }),
  badGateway: () => ({ status: 502, body: '<html>Bad Gateway</html>', headers: { 'content-type': 'text/html' } }),
  html: () => ({ status: 200, body: '<html>Starting</html>', headers: { 'content-type': 'text/html' } }),
  cutOffBody: () => ({ status: 200, body: '{"choices":[{"message":{"content":"Do' }),
  emptyChoices: () => ({ status: 200, body: { choices: [] } }),
  nullChoices: () => ({ status: 200, body: { choices: null } }),
  errorUnder200: () => refusal(200, 'Provider returned error', { code: 502 }),
  errorOnChoice: (request) =>
    completion(request, { text: 'I wi' }, { choice: { error: { code: 502, message: 'Lost' } } }),
  llamaCppParse: () => refusal(500, 'Failed to parse input at pos 668: <tool_call>', { code: 500 }),
  ollamaParse: () => ({ status: 500, body: { error: 'XML syntax error on line 3' } }),
} satisfies Record<string, Script>;

/** Failures that need the operator. */
export const refusals = {
  noQuota: () => refusal(429, 'You exceeded your quota', { code: 'insufficient_quota' }),
  noBalance: () => refusal(429, 'Top up', { code: 'credit_balance_exhausted' }),
  spendLimit: () => refusal(429, 'Limit reached', { code: 'project_spend_limit_exceeded' }),
  noCredit: () => refusal(402, 'Insufficient credits', { code: 402 }),
  noCreditUnder200: () => refusal(200, 'Insufficient credits', { code: 402 }),
  template: () => refusal(500, 'Jinja Exception: System message must be first', { code: 500, type: 'server_error' }),
  noToolParser: () => unwrapped('"auto" tool choice requires a tool parser'),
} satisfies Record<string, Script>;

/** Refuses parameters as OpenAI's reasoning models do, and hands what passes to the script. */
export const fussy =
  (script: Script): Script =>
  (request) => {
    if ('max_tokens' in request) {
      return refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.");
    }
    if ('temperature' in request) return refusal(400, "Unsupported value: 'temperature'.");
    if (request.tools !== undefined && request.reasoning_effort !== 'none') {
      return refusal(400, "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'.");
    }
    return script(request);
  };
