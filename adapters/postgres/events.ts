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
