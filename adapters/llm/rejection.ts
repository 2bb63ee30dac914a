import { LlmError } from '../../domain/agent/llm.js';
import { oneLine } from '../../domain/format.js';
import { hourMs } from '../../domain/time.js';
import { countOf, isObject, listOf, objectOf, parseJson } from './json.js';

/** An error that the server sent, whichever envelope it came in. It holds no key. */
export interface Rejection {
  status: number;
  /** Its `code` and `type`. */
  codes: string[];
  message: string;
  /** The whole body. */
  text: string;
  retryAfterMs: number | null;
}

export interface Exchange {
  status: number;
  headers: Headers;
  text: string;
}

const billingCodes = ['insufficient_quota', 'credit_balance_exhausted', 'project_spend_limit_exceeded'];
const overflowCodes = ['context_length_exceeded', 'exceed_context_size_error'];
const overflowWords =
  /maximum context length|model's context length|maximum (?:allowed|model) length|exceeds? the (?:available )?context|prompt is too long|tokens'? is too large/i;
const statedContexts = [
  /"n_ctx"\s*:\s*(\d+)/,
  /(?:context|allowed|model) (?:length|size) (?:is |of |\()(\d+)/i,
  /> (\d+) maximum/,
];
const templateWords = /jinja|chat template|roles must alternate|system message must|no user query/i;
const garbledCallWords =
  /failed to parse (?:input|tool call)|XML syntax error|error parsing tool call|tool_use_failed/i;

function retryAfterMs(headers: Headers): number | null {
  const after = headers.get('retry-after') ?? '';
  const candidates = [
    Number.parseFloat(headers.get('retry-after-ms') ?? ''),
    /^[\d.-]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  const ms = candidates.find((candidate) => candidate > 0);
  return ms === undefined ? null : Math.min(Math.ceil(ms), hourMs);
}

/** Null when the exchange succeeded. An error can also come under 200, in the body or on its choice. */
export function rejectionIn(exchange: Exchange, redact: (text: string) => string): Rejection | null {
  const parsed = parseJson(exchange.text);
  const body = objectOf(Array.isArray(parsed) ? parsed[0] : parsed);
  const error = body.error || objectOf(listOf(body.choices)[0]).error || (body.object === 'error' ? body : null);
  const ok = exchange.status < 300;
  if (ok && !error) return null;
  const fields = isObject(error) ? error : body;
  const said = [fields.message, error, fields.detail].find((value) => typeof value === 'string');
  const code = typeof fields.code === 'object' ? Number.NaN : Number(fields.code);
  const statusInBody = code >= 400 && code < 600 ? code : 502;
  return {
    status: ok ? statusInBody : exchange.status,
    codes: [fields.code, fields.type].filter((value) => typeof value === 'string'),
    message: oneLine(redact(said ?? exchange.text), 400) || 'no reason given',
    text: redact(exchange.text),
    retryAfterMs: retryAfterMs(exchange.headers),
  };
}

export const isInvalid = ({ status }: Rejection): boolean => status === 400 || status === 422;

function adviceFor({ status, text }: Rejection): string {
  if (status < 400) return ' Set AGENT_LLM_BASE_URL to the address that it redirects to.';
  if (status === 401 || status === 403) return ' Check AGENT_LLM_API_KEY.';
  if (status === 404 || status === 405) return ' Check AGENT_LLM_BASE_URL and AGENT_LLM_MODEL.';
  if (/tool choice requires/.test(text)) return ' Start vLLM with --enable-auto-tool-choice and --tool-call-parser.';
  return '';
}

/** The body counts before the status: llama.cpp answers 500 for what no retry mends, and billing hides under 429. */
export function errorOf(rejection: Rejection): LlmError {
  const { status, codes, message, text } = rejection;
  const said = `(HTTP ${status}): ${message}`;
  if (status === 402 || codes.some((code) => billingCodes.includes(code))) {
    return new LlmError('permanent', `The LLM account is out of credit ${said}`);
  }
  // Its message quotes the model, whose words must not be read as the server's.
  if (garbledCallWords.test(text)) return new LlmError('transient', `The LLM server could not parse a call ${said}`);
  if (
    codes.some((code) => overflowCodes.includes(code)) ||
    status === 413 ||
    (status !== 429 && overflowWords.test(text))
  ) {
    const contextTokens = statedContexts.map((pattern) => countOf(Number(pattern.exec(text)?.[1]))).find(Boolean);
    return new LlmError(
      'overflow',
      `The prompt is too long for the LLM ${said}`,
      contextTokens ? { contextTokens } : {},
    );
  }
  if (templateWords.test(text)) return new LlmError('permanent', `The LLM's chat template refused the request ${said}`);
  if ([408, 409, 425, 429].includes(status) || status >= 500) {
    const hints = rejection.retryAfterMs === null ? {} : { retryAfterMs: rejection.retryAfterMs };
    return new LlmError('transient', `The LLM is ${status === 429 ? 'throttling' : 'unavailable'} ${said}`, hints);
  }
  return new LlmError('permanent', `The LLM refused the request ${said}${adviceFor(rejection)}`);
}
