import type { Rollout } from '../../domain/rollout/rollout.js';
import type { Db } from './database.js';
import { fact } from './facts.js';

/** The rollout that is under way, or the last one. Write it under the fleet's lock. */
export const rolloutFact = fact<Rollout>('rollout');

/** The replacements that are not leaving, and whose old machine is not leaving either. */
export function pendingReplacements(db: Db): Promise<{ uuid: string; launch_key: string | null }[]> {
  return db
    .selectFrom('instances as replacement')
    .innerJoin('instances as old', 'old.uuid', 'replacement.replaces')
    .select(['replacement.uuid', 'replacement.launch_key'])
    .where('replacement.destroyed_at', 'is', null)
    .where('replacement.state', 'not in', ['draining', 'killed'])
    .where('old.state', 'not in', ['draining', 'killed'])
    .execute();
}

export async function killedSince(db: Db, since: string): Promise<Set<string>> {
  const rows = await db.selectFrom('instances').select('uuid').where('killed_at', '>=', since).execute();
  return new Set(rows.map(({ uuid }) => uuid));
}
