import type { Reply } from '../market/faults.js';
import { badKey, type Endpoint, failure } from './wire.js';

/** `cannot_destroy` may still rent, which is the worst case of a key with too few permissions. */
export type KeyState = 'valid' | 'deleted' | 'expired' | 'needs_two_factor' | 'cannot_destroy';

const expired = failure(404, 'not_found', 'Session expired. Please log in again.');
const needsTwoFactor = failure(
  401,
  'unauthorized',
  'This action requires you to have logged in using Two Factor Authentication.',
);
const forbidden = failure(401, 'unauthorized', 'The key does not have the permission for this action.');

const refusals: Record<KeyState, (endpoint: Endpoint) => Reply | null> = {
  valid: () => null,
  deleted: () => badKey,
  expired: () => expired,
  needs_two_factor: (endpoint) => (endpoint === 'search' ? null : needsTwoFactor),
  cannot_destroy: (endpoint) => (endpoint === 'destroy' ? forbidden : null),
};

/** The account's keys, and what each may do. */
export class Keys {
  private readonly states = new Map<string, KeyState>();

  /** Without `onlyKey`, any key is valid. */
  constructor(private readonly onlyKey: string | undefined) {}

  set(key: string, state: KeyState): void {
    this.states.set(key, state);
  }

  refusal(key: string, endpoint: Endpoint): Reply | null {
    const isAccepted = this.onlyKey === undefined || key === this.onlyKey;
    return refusals[this.states.get(key) ?? (isAccepted ? 'valid' : 'deleted')](endpoint);
  }
}
