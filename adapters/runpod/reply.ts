import { oneLine } from '../../domain/format.js';
import { ProviderError } from '../../domain/market/provider.js';
import { amountIn, isRow, type Row } from '../market/rows.js';
import { withoutSecrets } from '../market/secrets.js';
import type { Answer } from '../market/transport.js';

export interface Reply {
  status: number;
  /** Null when the body is not a JSON object. */
  body: Row | null;
  isEmpty: boolean;
  /** An error's words as RunPod wrote them, or empty. Only for matching: they may echo a secret. */
  complaint: string;
  /** "RunPod answered…", safe to show. */
  said: string;
  /** How long a 429 asks us to wait. */
  retryAfterMs: number;
}

function objectIn(text: string): Row | null {
  try {
    const json: unknown = JSON.parse(text);
    return isRow(json) ? json : null;
  } catch {
    return null;
  }
}

function complaintIn(body: Row | null): string {
  const parts = [body?.detail || body?.title || body?.error, body?.errors].flat();
  return parts.filter((part) => typeof part === 'string').join(' ');
}

export function readReply({ status, headers, text }: Answer, secrets: readonly string[]): Reply {
  const body = objectIn(text);
  const complaint = status < 300 ? '' : complaintIn(body).slice(0, 1000);
  const shown = oneLine(withoutSecrets(complaint, secrets), 300).replace(/\.$/, '');
  return {
    status,
    body,
    isEmpty: text.trim() === '',
    complaint,
    said: `RunPod answered HTTP ${status}${shown && `, ${shown}`}`,
    retryAfterMs: Math.min(Math.max(amountIn(headers['retry-after']) ?? 0, 1), 86_400) * 1000,
  };
}

export const isSuccess = (reply: Reply): reply is Reply & { body: Row } =>
  reply.status >= 200 && reply.status < 300 && reply.body !== null;

/** A 403 or 404 without RunPod's own words comes from a proxy. */
export const isDenied = (reply: Reply, status: 403 | 404): boolean => reply.status === status && reply.complaint !== '';

const renewal =
  'Make a new one in RunPod\'s console, where keys expire after 30 days unless you tick "Never expire". A renewed RUNPOD_API_KEY_FILE needs no restart.';

/** What to do about the key, or null when the reply does not blame it. A 401 need not say that a key has expired. */
export function keyRemedyFor(reply: Reply): string | null {
  if (reply.status !== 401 && !isDenied(reply, 403)) return null;
  if (/(?<!or )expired/i.test(reply.complaint)) return `RUNPOD_API_KEY has expired. ${renewal}`;
  if (reply.status === 401) return `RUNPOD_API_KEY has expired, or is wrong. ${renewal}`;
  return "Edit RUNPOD_API_KEY in RunPod's console: it must write pods and read the account, billing and the catalog, and for a private image write registry logins.";
}

export const isRedirect = (reply: Reply): boolean => [301, 307, 308].includes(reply.status);

export const addressRemedy = 'Check RUNPOD_URL, which is an origin without /v2.';

/** The error for a reply that is not the one hoped for. `task` follows "Cannot". */
export function failureOf(reply: Reply, task: string): ProviderError {
  const said = `Cannot ${task}: ${reply.said}.`;
  const keyRemedy = keyRemedyFor(reply);
  if (keyRemedy !== null) return new ProviderError('bad_key', `${said} ${keyRemedy}`);
  if (reply.status === 429) return new ProviderError('throttled', said, Date.now() + reply.retryAfterMs);
  if (isRedirect(reply) || (reply.status === 404 && !/pod/i.test(reply.complaint))) {
    return new ProviderError('rejected', `${said} ${addressRemedy}`);
  }
  if (reply.status < 300)
    return new ProviderError('unavailable', `${said} The reply is not in the form of RunPod's API.`);
  return new ProviderError(reply.status >= 500 || reply.status === 408 ? 'unavailable' : 'rejected', said);
}
