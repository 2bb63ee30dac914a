import { estimateTokens, LlmError, type LlmReply, type LlmRequest } from '../../domain/agent/llm.js';
import { readCalls } from './calls.js';
import type { RequestBody } from './dialect.js';
import { countOf, isObject, type JsonObject, listOf, objectOf, storable } from './json.js';
import { hasCallInText, hasCallMarkup, splitThinking } from './markup.js';

/** Content is a string, or a list of parts of which those with `text` are the answer. */
function textOf(content: unknown): string {
  if (typeof content === 'string') return storable(content);
  const texts = listOf(content).map((part) => objectOf(part).text);
  return storable(texts.filter((text) => typeof text === 'string').join(''));
}

/** Errs low: tokenizers spend at least a token on a word, and on every three digits. */
function fewestTokens(sent: RequestBody, request: LlmRequest): number {
  const texts = [...sent.messages.map(({ content }) => content), ...request.tools.map((tool) => tool.description)];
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

function flawOfText(content: string, reasoning: string, request: LlmRequest): LlmReply['flaw'] {
  if (hasCallInText(content, request.tools) || hasCallMarkup(reasoning)) return 'call_in_text';
  if (content !== '') return null;
  return hasCallInText(reasoning, request.tools) ? 'call_in_text' : 'empty';
}

export function readReply(body: JsonObject, sent: RequestBody, request: LlmRequest): LlmReply {
  const { message, finish_reason: finish } = objectOf(listOf(body.choices)[0]);
  if (!isObject(message)) throw new LlmError('transient', 'The LLM answered without a message.');
  if (finish === 'error' || finish === 'abort') throw new LlmError('transient', 'The LLM broke off its reply.');
  const usage = objectOf(body.usage);
  refuseClippedPrompt(usage, fewestTokens(sent, request));

  const { thinking, answer: content } = splitThinking(textOf(message.content) || textOf(message.refusal));
  const reasoning = `${textOf(message.reasoning) || textOf(message.reasoning_content)}\n${thinking}`.trim();
  // vLLM can report a cut-off reply as finished, so the count is checked too.
  const cap = countOf(sent.max_completion_tokens) ?? countOf(sent.max_tokens) ?? Number.POSITIVE_INFINITY;
  const truncated =
    finish === 'length' || finish === 'content_filter' || (countOf(usage.completion_tokens) ?? 0) >= cap;
  const toolCalls = readCalls(listOf(message.tool_calls), request, { content, truncated });
  const flaw = toolCalls.length === 0 ? flawOfText(content, reasoning, request) : null;
  return {
    content,
    reasoning: reasoning || null,
    toolCalls,
    flaw: truncated ? 'truncated' : flaw,
    usage: usageOf(usage, sent, content + reasoning + JSON.stringify(toolCalls)),
  };
}
