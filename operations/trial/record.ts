import { createHash } from 'node:crypto';
import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';

/** What the latest trial has shown that its instance does not record. */
export const trialFact = fact<{
  uuid: string;
  sent: Record<string, string>;
  wasLookedUp: boolean;
  /** It has run its course, rather than being stopped. */
  isOver?: boolean;
}>('trial');

/** The same digest as `runner/trial.sh` makes. Only the machine knows its token, so a digest gives no value away. */
export function noteSentVariables(db: Db, uuid: string, token: string, env: Record<string, string>): Promise<void> {
  const digest = (value: string): string =>
    createHash('sha256')
      .update(token + value)
      .digest('hex')
      .slice(0, 16);
  const sent = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, digest(value)]));
  return trialFact.write(db, { uuid, sent, wasLookedUp: false });
}
