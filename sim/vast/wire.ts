import type { Reply } from '../market/faults.js';

export type Endpoint =
  'search' | 'create' | 'list' | 'list_v0' | 'show' | 'destroy' | 'manage' | 'logs' | 'user' | 'ssh_keys' | 'charges';

/** What calls are counted and spoilt by: `destroy_unknown` is a destroy of an id that was never rented. */
export type CallKind = Endpoint | 'destroy_unknown';

/** An authenticated request. */
export interface Call {
  /** The offer or instance that the path names. */
  id: number | null;
  query: Record<string, string | undefined>;
  body: Record<string, unknown>;
  /** The instance whose own key was used, or null for the account's key. */
  callerId: number | null;
  origin: string;
}

/** Ends a call early with Vast's answer to it. */
export class Refusal extends Error {
  constructor(readonly reply: Reply) {
    super(`Refused with ${reply.status}`);
  }
}

export const ok = (body: unknown): Reply => ({ status: 200, body });

export function failure(status: number, error: string, msg: string): Reply {
  return { status, body: { success: false, error, msg } };
}

export const badKey = failure(404, 'auth_error', 'Invalid user key');
export const noCredit = failure(400, 'insufficient_credit', 'The account has no credit left.');
export const overSpendLimit = failure(400, 'spend_rate_limit', 'The account may not spend at this rate.');
export const retiredList = failure(410, 'deprecated_endpoint', 'This listing is retired: use /api/v1/instances/.');

export function noSuchOffer(offerId: number | null): Reply {
  return failure(404, 'invalid_args', `error 404/3603: no_such_ask Offer ${offerId} is not available.`);
}

export function tooFrequent(thresholdSeconds: number): Reply {
  return { status: 429, body: { detail: `API requests too frequent endpoint threshold=${thresholdSeconds}` } };
}

export function quotaExhausted(retryAfterSeconds: number, limit: number): Reply {
  const msg = 'The daily quota of search rows is used up';
  return {
    status: 429,
    body: { error: 'search_quota_exceeded', msg, retry_after: retryAfterSeconds, limit, remaining: 0 },
  };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
