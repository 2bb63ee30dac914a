import type { Channel } from './actor.js';

export type AuditAction =
  | 'config'
  | 'launch'
  | 'drain'
  | 'kill'
  | 'park'
  | 'unpark'
  | 'hold'
  | 'release'
  | 'match'
  | 'adopt'
  | 'replace'
  | 'cancel_replace'
  | 'ban'
  | 'unban'
  | 'pause'
  | 'panic'
  | 'resume'
  | 'dismiss_alert'
  | 'say'
  | 'run_agent'
  | 'ask_approval'
  | 'alert'
  | 'approve'
  | 'reject'
  | 'add_note'
  | 'remove_note'
  | 'create_token'
  | 'revoke_token'
  | 'restore';

export interface SettingChange {
  key: string;
  from: unknown;
  to: unknown;
}

/** The patch that makes these changes, or with `from` takes them back. */
export const patchOf = (changes: readonly SettingChange[], side: 'to' | 'from' = 'to'): object =>
  Object.fromEntries(changes.map((change) => [change.key, change[side]]));

/** One write, and who made it. */
export interface AuditEntry {
  id: number;
  at: string;
  /** The actor's name, after the proxy's user if there is one: `ada (ci)`. */
  by: string;
  via: Channel;
  user: string | null;
  action: AuditAction;
  /** An instance's label, the settings' keys, a host, a token's name, an id, or `fleet`. */
  target: string;
  /** The uuid, when the target is an instance. */
  instance: string | null;
  reason: string | null;
}

/** An entry that changed settings. */
export interface ConfigChange extends Pick<AuditEntry, 'id' | 'at' | 'by' | 'via' | 'reason'> {
  changes: SettingChange[];
}

/** A named token. Only its hash is stored. */
export interface TokenView {
  name: string;
  read_only: boolean;
  created_at: string;
}
