import { STATUS_CODES } from 'node:http';
import type { z } from 'zod';
import type { Reply } from '../market/faults.js';

export type Endpoint =
  | 'search'
  | 'data_centers'
  | 'create'
  | 'list'
  | 'show'
  | 'destroy'
  | 'update'
  | 'action'
  | 'list_registries'
  | 'create_registry'
  | 'delete_registry'
  | 'account'
  | 'limits'
  | 'ssh_keys'
  | 'balance'
  | 'charges';

/** What calls are counted and spoilt by: `destroy_unknown` is a destroy of an id that was never rented. */
export type CallKind = Endpoint | 'destroy_unknown';

/** An authenticated request. */
export interface Call {
  /** What the path names. */
  id: string | null;
  query: Record<string, string | undefined>;
  body: unknown;
  /** The pod whose own key was used, or null for the account's key. */
  callerId: string | null;
}

/** Ends a call early with RunPod's answer to it. */
export class Refusal extends Error {
  constructor(readonly reply: Reply) {
    super(`Refused with ${reply.status}`);
  }
}

export const ok = (body: unknown, status = 200): Reply => ({ status, body });
export const noContent: Reply = { status: 204, body: undefined };

export function problem(status: number, detail: string, errors?: string[]): Reply {
  const body = { title: STATUS_CODES[status], status, detail, errors };
  return { status, body, headers: { 'content-type': 'application/problem+json' } };
}

export const badKey = problem(401, 'invalid bearer token');
export const noSuchPod = problem(404, 'pod not found');
export const noSuchRoute = problem(404, 'resource not found');
export const noCredit = problem(402, 'The balance does not cover an hour of this pod.');
export const noCapacity = problem(
  400,
  'There are no longer any instances available with the requested specifications. Please refresh and try again.',
);

export function tooFrequent(window: string, retryAfterSeconds: number): Reply {
  const reply = problem(429, `rate limit exceeded for the ${window} window`);
  return { ...reply, headers: { ...reply.headers, 'retry-after': String(retryAfterSeconds) } };
}

/** Checks a body or a query, and refuses the call if it does not fit. */
export function readAs<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const errors = result.error.issues.map((issue) => {
    const fault =
      issue.code === 'unrecognized_keys'
        ? `additional properties '${issue.keys.join("', '")}' not allowed`
        : issue.message;
    return `${['$', ...issue.path].join('.')}: ${fault}`;
  });
  throw new Refusal(problem(422, 'Request validation failed.', errors));
}
