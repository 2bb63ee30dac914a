import { sql } from 'kysely';
import type { InstanceEvent } from '../../domain/views/replies.js';
import type { Db } from './database.js';

export async function insertEvent(db: Db, event: Omit<InstanceEvent, 'id'>): Promise<void> {
  await db.insertInto('events').values(event).execute();
}

/** The instance's last 1,000 events, oldest first. */
export async function readEvents(db: Db, uuid: string): Promise<InstanceEvent[]> {
  const query = db.selectFrom('events').selectAll().where('uuid', '=', uuid).orderBy('id', 'desc').limit(1000);
  return (await query.execute()).reverse();
}

/** Whether a machine with this image has registered since then. */
export async function hasBootedSince(db: Db, image: string | null, since: string): Promise<boolean> {
  const { rows } = await sql`
    select from instances join events using (uuid)
    where state_since >= ${since} and spec ->> 'image' = ${image}
      and from_state = 'loading' and to_state = 'registered' and at >= ${since}
    limit 1`.execute(db);
  return rows.length > 0;
}
