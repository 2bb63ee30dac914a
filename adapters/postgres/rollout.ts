import { sql } from 'kysely';
import { type Rollout, rolloutPrefix } from '../../domain/rollout/rollout.js';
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

/** The uuids of the launches whose key starts so, oldest first. */
export async function launchesWithKey(db: Db, prefix: string): Promise<string[]> {
  const query = db.selectFrom('instances').select('uuid').where(sql<boolean>`starts_with(launch_key, ${prefix})`);
  return (await query.orderBy('seq').execute()).map(({ uuid }) => uuid);
}

export async function killedReplacements(db: Db, { id, started_at }: Rollout): Promise<string[]> {
  const query = db.selectFrom('instances').select('uuid').where('killed_at', '>=', started_at);
  const rows = await query
    .where(sql<boolean>`starts_with(launch_key, ${rolloutPrefix(id)})`)
    .orderBy('killed_at')
    .execute();
  return rows.map(({ uuid }) => uuid);
}
