import { randomBytes } from 'node:crypto';
import type { Db } from '../../adapters/postgres/database.js';
import { restoreFact } from '../../adapters/postgres/facts.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { doubtUnsentCreates } from '../../adapters/postgres/instances.js';
import { actingAs, audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { transact } from '../transaction.js';

/**
 * The last step of a restore, on the schema of any release. A create that was waiting at the backup may have gone out
 * since, so it is looked for and never sent.
 */
export async function markRestored(db: Db, by: string, takenAt: string, now: string): Promise<void> {
  await doubtUnsentCreates(db, now);
  await restoreFact.write(db, { id: randomBytes(4).toString('hex'), by, taken_at: takenAt });
}

/** A backup may be older than the audit list, so the first start after a restore records it. */
export async function auditRestore(ctx: Needs): Promise<void> {
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const restore = await restoreFact.read(tx.db);
    if (restore === null || restore.is_audited) return;
    await restoreFact.write(tx.db, { ...restore, is_audited: true });
    const reason = `the backup of ${restore.taken_at}. Changes made after it are not on this list`;
    await audit(actingAs(tx, { by: restore.by, via: 'cli' }), 'restore', 'fleet', { reason });
  });
}
