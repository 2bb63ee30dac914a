/** The calls after these are not carried out. */
export const mostCallsInReply = 25;

export interface ToolCall {
  /** Minted by drover: servers omit, repeat and reuse theirs. */
  id: string;
  name: string;
  /** Empty when the model's arguments could not be read. */
  arguments: Record<string, unknown>;
  /** Why the call must not be carried out (cut off, repeated, unreadable), in words for the model. */
  defect: string | null;
}

/** What a server sent beside a reply's calls, and wants to see whenever they are sent again. The adapter fills it. */
export interface Echo {
  /** Stands for the server and the model. No other gets these fields. */
  source: string;
  fields: Record<string, unknown>;
  /** Under drover's id of each call: the server's own id, to which a signature may be tied, and the call's fields. */
  calls: Record<string, { id: string; fields: Record<string, unknown> }>;
}

export type ChatMessage =
  | { role: 'system' | 'user'; content: string }
  | { role: 'assistant'; content: string; reasoning?: string | null; toolCalls?: ToolCall[]; echo?: Echo }
  | { role: 'tool'; toolCallId: string; content: string };

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema, with one plain `type` for each parameter. */
  parameters: Record<string, unknown>;
}

export interface LlmRequest {
  messages: ChatMessage[];
  tools: ToolSpec[];
  /** Seeds the ids of the reply's calls. Unique in the conversation. */
  turnId: string;
  maxOutputTokens: number;
  timeoutMs: number;
  /** Merged into the request body. A null removes that field. */
  extraBody: Record<string, unknown>;
  signal?: AbortSignal;
}

export interface LlmReply {
  content: string;
  reasoning: string | null;
  toolCalls: ToolCall[];
  echo?: Echo;
  /** Why the reply is no decision and the model must be asked again: a call written as text, cut off, or empty. */
  flaw: 'call_in_text' | 'truncated' | 'empty' | null;
  /** Estimated when the server did not say. */
  usage: { promptTokens: number; completionTokens: number; estimated: boolean };
}

/** The message holds no secret. */
export class LlmError extends Error {
  override readonly name = 'LlmError';
  constructor(
    /** `transient` may pass by itself, `overflow` needs a shorter prompt, and `permanent` needs the operator. */
    readonly kind: 'transient' | 'overflow' | 'permanent',
    message: string,
    readonly hints: { retryAfterMs?: number; contextTokens?: number } = {},
  ) {
    super(message);
  }
}

export interface Llm {
  readonly model: string;
  /** One completion, never retried here. Fails with an LlmError. */
  complete(request: LlmRequest): Promise<LlmReply>;
}

/** Errs high: ids, prices and JSON take more tokens than prose, and text outside ASCII about one a character. */
export function estimateTokens(text: string): number {
  const wide = text.replace(/\p{ASCII}+/gu, '').length;
  return Math.ceil((text.length - wide) / 3) + wide;
}
