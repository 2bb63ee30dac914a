import type { ChatCompletionCreateParamsNonStreaming } from 'openai/resources/chat/completions';
import { type Llm, LlmError, type LlmReply, type LlmRequest } from '../../domain/agent/llm.js';
import { formatDuration, oneLine } from '../../domain/format.js';
import { commonDialect, lessonOf, requestBody } from './dialect.js';
import { sourceOf } from './echo.js';
import { type Endpoint, endpointOf, redact } from './endpoint.js';
import { isObject, type JsonObject, listOf, objectOf, parseJson } from './json.js';
import { type Exchange, errorOf, isInvalid, rejectionIn } from './rejection.js';
import { readReply } from './reply.js';
import { send } from './transport.js';

export interface LlmOptions {
  baseUrl: string;
  apiKey: string | null;
  /** Null takes the first model that the server lists. */
  model: string | null;
}

function bodyOf({ text }: Exchange, endpoint: Endpoint): JsonObject {
  const body = parseJson(text);
  if (isObject(body)) return body;
  const start = oneLine(redact(text, endpoint), 120) || 'nothing';
  throw new LlmError('transient', `The LLM at ${endpoint.baseUrl} did not answer with a whole JSON object: ${start}`);
}

async function firstModel(endpoint: Endpoint, signal: AbortSignal): Promise<string> {
  const exchange = await send(endpoint, (client) => client.models.list({ signal }));
  const rejection = rejectionIn(exchange, (text) => redact(text, endpoint));
  if (rejection !== null) throw errorOf(rejection);
  const { id } = objectOf(listOf(bodyOf(exchange, endpoint).data)[0]);
  if (typeof id === 'string' && id !== '') return oneLine(id);
  throw new LlmError('permanent', `The LLM at ${endpoint.baseUrl} lists no model. Load one, or set AGENT_LLM_MODEL.`);
}

/** Contacts nobody until the first completion. Throws a DroverError for an address or key that cannot work. */
export function createLlm(options: LlmOptions): Llm {
  const endpoint = endpointOf(options.baseUrl, options.apiKey);
  const namedModel = options.model?.trim() || null;
  let model = namedModel;
  let dialect = commonDialect;

  async function ask(request: LlmRequest, signal: AbortSignal, inWords = false): Promise<LlmReply> {
    model ??= await firstModel(endpoint, signal);
    const spoken = dialect;
    const source = sourceOf(endpoint.baseUrl, model);
    const sent = requestBody(request, model, spoken, { source, inWords });
    // The client's types know neither the operator's extra fields nor replayed reasoning.
    const params = sent as unknown as ChatCompletionCreateParamsNonStreaming;
    const exchange = await send(endpoint, (client) => client.chat.completions.create(params, { signal }));
    const rejection = rejectionIn(exchange, (text) => redact(text, endpoint));
    if (rejection === null) return readReply(bodyOf(exchange, endpoint), sent, request, source);
    if (rejection.status === 404 && namedModel === null) {
      // The server may have been restarted with another model.
      model = null;
      throw new LlmError('transient', errorOf(rejection).message);
    }
    const lesson = lessonOf(rejection, sent, spoken);
    if (lesson !== null) {
      dialect = { ...dialect, ...lesson };
      return ask(request, signal, inWords);
    }
    const error = errorOf(rejection);
    // Whatever the server misses or dislikes in the earlier calls, a request without calls cannot have that fault.
    const mayBeTheCalls =
      error.kind === 'permanent' && isInvalid(rejection) && sent.messages.some((message) => message.tool_calls);
    if (!mayBeTheCalls) throw error;
    return ask(request, signal, true);
  }

  return {
    get model(): string {
      return model ?? 'default model';
    },
    async complete(request: LlmRequest): Promise<LlmReply> {
      // Not AbortSignal.any with AbortSignal.timeout: on Node 20 that timeout can be collected before it fires.
      const deadline = new AbortController();
      const abort = (): void => deadline.abort();
      const timer = setTimeout(abort, Math.min(request.timeoutMs, 2 ** 31 - 1));
      request.signal?.addEventListener('abort', abort);
      try {
        request.signal?.throwIfAborted();
        return await ask(request, deadline.signal);
      } catch (error) {
        if (request.signal?.aborted) throw new LlmError('transient', 'The LLM call was cancelled.');
        if (!deadline.signal.aborted) throw error;
        throw new LlmError('transient', `The LLM did not answer within ${formatDuration(request.timeoutMs / 1000)}.`);
      } finally {
        clearTimeout(timer);
        request.signal?.removeEventListener('abort', abort);
      }
    },
  };
}
