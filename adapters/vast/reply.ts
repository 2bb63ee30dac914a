import { oneLine } from '../../domain/format.js';
import { ProviderError } from '../../domain/market/provider.js';
import { dayMs } from '../../domain/time.js';
import { withoutSecrets } from '../market/secrets.js';
import type { Answer } from '../market/transport.js';
import { keyRemedyFor, permissionRemedy } from './key-faults.js';
import { amountIn, isRow, type Row } from './rows.js';

export interface Reply {
  status: number;
  headers: Answer['headers'];
  /** Null when the body is not a JSON object. */
  body: Row | null;
  /** Null when the body is not a JSON array. */
  list: unknown[] | null;
  /** The error code and message as Vast wrote them. Only for matching: they may echo a secret. */
  complaint: string;
  /** Status and complaint, safe to show. */
  summary: string;
  /** What to do about the key, when the reply blames it. Such a reply says nothing about any machine. */
  keyRemedy: string | null;
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function complaintIn(body: Row | null, text: string): string {
  // A web page or a broken JSON document explains nothing, and the second may hold other machines' secrets.
  if (body === null) return /^\s*[<[{]/.test(text) ? '' : text;
  return [body.error, body.msg, body.message, body.detail]
    .filter((part) => typeof part === 'string' && part !== '')
    .join(': ');
}

export function readReply({ status, headers, text }: Answer, secrets: readonly string[]): Reply {
  const json = jsonIn(text);
  const body = isRow(json) ? json : null;
  const complaint = complaintIn(body, text).slice(0, 1000);
  const shown = oneLine(withoutSecrets(complaint, secrets), 300);
  return {
    status,
    headers,
    body,
    list: Array.isArray(json) ? json : null,
    complaint,
    summary: shown === '' ? `HTTP ${status}` : `HTTP ${status}, ${shown}`,
    keyRemedy: keyRemedyFor(status, complaint),
  };
}

/** Vast also sends errors under 200. */
export const isSuccess = (reply: Reply): reply is Reply & { body: Row } =>
  reply.status >= 200 &&
  reply.status < 300 &&
  reply.body !== null &&
  reply.body.success !== false &&
  !reply.body.error &&
  reply.keyRemedy === null;

/** A 403 that is not JSON comes from a proxy. */
export const isForbidden = (reply: Reply): boolean => reply.status === 403 && reply.body !== null;

const isOverQuota = (reply: Reply): boolean => /search_quota_exceeded/.test(reply.complaint);

export const isThrottled = (reply: Reply): boolean =>
  !isOverQuota(reply) && (reply.status === 429 || /rate_limit_exceeded|requests too frequent/i.test(reply.complaint));

/** A bare 404 is not enough: it may come from a bad key, a wrong address or a proxy. */
export const isNoSuchMachine = (reply: Reply): boolean =>
  reply.status < 500 &&
  reply.keyRemedy === null &&
  (reply.body?.error === 'no_such_instance' || (reply.status === 404 && reply.body?.error === 'not_found'));

/** The gap that a 429 asks for, when it names one. */
export function thresholdMs(reply: Reply): number {
  const seconds = amountIn(/threshold=([\d.]+)/.exec(reply.complaint)?.[1] ?? reply.headers['retry-after']);
  return Math.min(seconds ?? 0, 60) * 1000;
}

/** The quota lasts a UTC day, so a time that Vast names outside the next 24 hours is not believed. */
export function quotaResetMs(reply: Reply, nowMs: number): number {
  const named = [
    nowMs + (amountIn(reply.body?.retry_after) ?? 0) * 1000,
    (amountIn(reply.headers['x-ratelimit-reset']) ?? 0) * 1000,
  ];
  return named.find((ms) => ms > nowMs && ms <= nowMs + dayMs) ?? (Math.floor(nowMs / dayMs) + 1) * dayMs;
}

export const isRedirect = (reply: Reply): boolean => [301, 307, 308].includes(reply.status);

export const redirectRemedy = 'drover follows no redirect: check VAST_URL.';

/** The error for a reply that is not the one hoped for. `task` follows "Cannot". */
export function failureOf(reply: Reply, task: string): ProviderError {
  const said = `Cannot ${task}: Vast answered ${reply.summary.replace(/\.$/, '')}.`;
  if (isOverQuota(reply)) return new ProviderError('quota', said, quotaResetMs(reply, Date.now()));
  if (isThrottled(reply)) return new ProviderError('throttled', said, Date.now() + Math.max(thresholdMs(reply), 1000));
  if (reply.keyRemedy !== null || isForbidden(reply)) {
    return new ProviderError('bad_key', `${said} ${reply.keyRemedy ?? permissionRemedy}`);
  }
  if (isRedirect(reply)) return new ProviderError('rejected', `${said} ${redirectRemedy}`);
  if (reply.status < 300 && (reply.body === null || isSuccess(reply))) {
    return new ProviderError('unavailable', `${said} The reply is not in the form of Vast's API.`);
  }
  return new ProviderError(reply.status >= 500 || reply.status === 408 ? 'unavailable' : 'rejected', said);
}
