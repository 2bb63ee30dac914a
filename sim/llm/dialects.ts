import { createHash, randomUUID } from 'node:crypto';
import { z } from 'zod';
import {
  type ChatRequest,
  completion,
  ownIdPrefix,
  type RawReply,
  type RequestMessage,
  refusal,
  type Script,
} from './protocol.js';

/** How a hosted server signs a reply that has calls, and what it says to a request that brings one back wrong. */
interface Rules {
  sign(firstId: string, reasoning: string): { message?: object; firstCall?: object };
  fault(request: ChatRequest): string | undefined;
  refuse(fault: string): RawReply;
}

const signatureOf = (server: string, callId: string): string =>
  createHash('sha512').update(`${server} ${callId}`).digest('base64');

const speaking =
  (rules: Rules) =>
  (script: Script): Script =>
  async (request) => {
    const fault = rules.fault(request);
    if (fault !== undefined) return rules.refuse(fault);
    const answer = await script(request);
    if (typeof answer === 'string' || 'status' in answer) return answer;
    const [first, ...rest] = (answer.calls ?? []).map(({ name, arguments: given }) => ({
      id: ownIdPrefix + randomUUID().slice(0, 8),
      type: 'function',
      function: { name, arguments: JSON.stringify(given) },
    }));
    if (first === undefined) return answer;
    const { message, firstCall } = rules.sign(first.id, answer.reasoning ?? 'I need a tool.');
    const tool_calls = [{ ...first, ...firstCall }, ...rest];
    return completion(request, answer, { message: { reasoning: undefined, ...message, tool_calls } });
  };

/** The first field, of a message or a call, that is neither the protocol's nor among `own`. */
function strangeField({ messages }: ChatRequest, own: string[]): string | undefined {
  const known = ['role', 'content', 'tool_calls', 'tool_call_id', 'id', 'type', 'function', ...own];
  const holders = messages.flatMap((message) => [message, ...(message.tool_calls ?? [])]);
  const field = holders.flatMap(Object.keys).find((key) => !known.includes(key));
  return field && `Unknown name "${field}" in messages: Cannot find field.`;
}

/** Gemini checks every signature that it gets, and demands one on the first call of each step since the last user message. */
function signatureFault(
  server: string,
  { messages }: ChatRequest,
  read: (message: RequestMessage) => unknown,
): string | undefined {
  const turnStart = messages.findLastIndex(({ role }) => role === 'user');
  for (const [index, message] of messages.entries()) {
    const [first] = message.tool_calls ?? [];
    if (first === undefined) continue;
    const signature = read(message);
    if (signature === undefined && index > turnStart)
      return 'Function call is missing a thought_signature in functionCall parts.';
    const valid: unknown[] = [undefined, 'skip_thought_signature_validator', signatureOf(server, first.id)];
    if (!valid.includes(signature)) return 'Corrupted thought signature.';
  }
  return undefined;
}

const signed = z.object({ google: z.object({ thought_signature: z.string() }) });
const details = z.array(z.object({ id: z.string().optional(), data: z.string().optional() }));
const hasOpenObject = ({ tools }: ChatRequest): boolean =>
  /"type":"object"(?!,"properties":\{")/.test(JSON.stringify(tools ?? []));

/** Each puts a script behind the rules of one server. They follow public reports, taking the strictest. */
export const dialects = {
  gemini: speaking({
    sign: (id) => ({ firstCall: { extra_content: { google: { thought_signature: signatureOf('gemini', id) } } } }),
    fault: (request) =>
      (hasOpenObject(request) ? 'parameters.properties: should be non-empty for OBJECT type' : undefined) ??
      strangeField(request, ['extra_content']) ??
      signatureFault(
        'gemini',
        request,
        ({ tool_calls }) => signed.safeParse(tool_calls?.[0]?.extra_content).data?.google.thought_signature,
      ),
    refuse: (message) => ({ status: 400, body: [{ error: { code: 400, message, status: 'INVALID_ARGUMENT' } }] }),
  }),
  /** With Gemini behind it. It finds a signature by the id of its call. */
  openRouter: speaking({
    sign: (id, reasoning) => ({
      message: {
        reasoning,
        reasoning_details: [
          { type: 'reasoning.text', text: reasoning },
          { type: 'reasoning.encrypted', id, data: signatureOf('openRouter', id) },
        ],
      },
    }),
    fault: (request) =>
      signatureFault(
        'openRouter',
        request,
        ({ reasoning_details, tool_calls }) =>
          details.safeParse(reasoning_details).data?.find(({ id }) => id === tool_calls?.[0]?.id)?.data,
      ),
    refuse(fault) {
      const raw = fault.includes('missing')
        ? `Gemini models require OpenRouter reasoning details to be preserved. ${fault}`
        : fault;
      return refusal(400, 'Provider returned error', { code: 400, metadata: { raw } });
    },
  }),
  deepSeek: speaking({
    sign: (_, reasoning) => ({ message: { reasoning_content: reasoning } }),
    fault: ({ messages }) =>
      messages.some((message) => message.tool_calls && !message.reasoning_content)
        ? 'The `reasoning_content` in the thinking mode must be passed back to the API.'
        : undefined,
    refuse: (fault) => refusal(400, fault, { type: 'invalid_request_error' }),
  }),
  /** Like Groq: it sends its reasoning, and takes no field beyond the protocol. */
  bare: speaking({
    sign: (_, reasoning) => ({ message: { reasoning } }),
    fault: (request) => strangeField(request, []),
    refuse: (fault) => refusal(400, fault, { type: 'invalid_request_error' }),
  }),
} satisfies Record<string, (script: Script) => Script>;
