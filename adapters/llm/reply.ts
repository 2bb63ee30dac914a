import { estimateTokens, LlmError, type LlmReply, type LlmRequest } from '../../domain/agent/llm.js';
import { readCalls } from './calls.js';
import type { RequestBody } from './dialect.js';
import { echoOf } from './echo.js';
import { countOf, isObject, type JsonObject, listOf, objectOf } from './json.js';
import { hasCallInText, hasCallMarkup } from './markup.js';
import { readMessage, type SentMessage } from './message.js';

const brokenOff = ['error', 'abort', 'insufficient_system_resource'];
const cutOff = ['length', 'model_length', 'max_tokens', 'content_filter'];
/** With such an ending and no call, the model made one that the server lost. */
const endsInCall = /^tool_calls$|^function_call$|malformed_function_call/;

/** Errs low: tokenizers spend at least a token on a word, and on every three digits. */
function fewestTokens(sent: RequestBody, request: LlmRequest): number {
  const said = sent.messages.map(({ content }) => (typeof content === 'string' ? content : ''));
  const texts = [...said, ...request.tools.map((tool) => tool.description)];
  return Math.floor((texts.join(' ').match(/\p{L}+|\d{1,3}/gu)?.length ?? 0) * 0.8);
}

/** Ollama drops what does not fit and answers 200. A decision made on part of the prompt is not used. */
function refuseClippedPrompt(usage: JsonObject, fewest: number): void {
  const counted = countOf(usage.prompt_tokens);
  // No context is this small, so such a count is a placeholder.
  if (counted === null || counted < 256) return;
  const cached = countOf(objectOf(usage.prompt_tokens_details).cached_tokens) ?? 0;
  if (counted + cached >= fewest) return;
  throw new LlmError(
    'overflow',
    `The LLM read only ${counted} tokens of a prompt of at least ${fewest}. On Ollama, raise OLLAMA_CONTEXT_LENGTH.`,
  );
}

function usageOf(usage: JsonObject, sent: RequestBody, written: string): LlmReply['usage'] {
  const prompt = countOf(usage.prompt_tokens);
  const completion = countOf(usage.completion_tokens);
  return {
    promptTokens: prompt ?? estimateTokens(JSON.stringify([sent.messages, sent.tools])),
    completionTokens: completion ?? Math.max(1, estimateTokens(written)),
    estimated: prompt === null || completion === null,
  };
}

function flawOfText({ content, reasoning }: SentMessage, request: LlmRequest): LlmReply['flaw'] {
  if (hasCallInText(content, request.tools) || hasCallMarkup(reasoning)) return 'call_in_text';
  if (content !== '') return null;
  return hasCallInText(reasoning, request.tools) ? 'call_in_text' : 'empty';
}

/** Some gateways spread one reply over several choices. Those that `n` asked for are alternatives, so one counts. */
const choicesOf = (body: JsonObject, sent: RequestBody): JsonObject[] =>
  listOf(body.choices)
    .slice(0, Number(sent.n) > 1 ? 1 : undefined)
    .map(objectOf);

export function readReply(body: JsonObject, sent: RequestBody, request: LlmRequest, source: string): LlmReply {
  const choices = choicesOf(body, sent);
  const endings = choices
    .flatMap((choice) => [choice.finish_reason, choice.native_finish_reason])
    .filter((ending) => typeof ending === 'string')
    .map((ending) => ending.toLowerCase());
  const meantToCall = endings.some((ending) => endsInCall.test(ending));
  const messages = choices.map((choice) => choice.message).filter(isObject);
  if (messages.length === 0 && !meantToCall) throw new LlmError('transient', 'The LLM answered without a message.');
  const message = readMessage(messages);
  const lostCall = meantToCall && message.calls.length === 0;
  if (!lostCall && endings.some((ending) => brokenOff.includes(ending))) {
    throw new LlmError('transient', 'The LLM broke off its reply.');
  }
  const usage = objectOf(body.usage);
  refuseClippedPrompt(usage, fewestTokens(sent, request));

  const { content, reasoning } = message;
  // vLLM can report a cut-off reply as finished, so the count is checked too.
  const cap = countOf(sent.max_completion_tokens) ?? countOf(sent.max_tokens) ?? Number.POSITIVE_INFINITY;
  const truncated = endings.some((ending) => cutOff.includes(ending)) || (countOf(usage.completion_tokens) ?? 0) >= cap;
  const toolCalls = readCalls(message.calls, request, { content, truncated });
  const flawWithoutCalls = lostCall ? 'call_in_text' : flawOfText(message, request);
  const flaw = toolCalls.length === 0 ? flawWithoutCalls : null;
  return {
    content,
    reasoning: reasoning || null,
    toolCalls,
    echo: truncated ? undefined : echoOf(source, message, toolCalls),
    flaw: truncated ? 'truncated' : flaw,
    usage: usageOf(usage, sent, content + reasoning + JSON.stringify(toolCalls)),
  };
}
