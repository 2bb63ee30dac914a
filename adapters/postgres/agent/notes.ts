import type { Note } from '../../../domain/agent/views.js';
import type { Db } from '../database.js';

/** `run` is the one that wrote it, or null for the operator's. */
export type StoredNote = Note & { run: number | null };

/** Oldest first. */
export function notesInForce(db: Db, now: string): Promise<StoredNote[]> {
  return db
    .selectFrom('agent_notes')
    .selectAll()
    .where((note) => note.or([note('expires_at', 'is', null), note('expires_at', '>', now)]))
    .orderBy('id')
    .execute();
}

export function insertNote(db: Db, note: Omit<StoredNote, 'id'>): Promise<StoredNote> {
  return db.insertInto('agent_notes').values(note).returningAll().executeTakeFirstOrThrow();
}

export async function renewNote(db: Db, id: number, expiresAt: string | null): Promise<void> {
  await db.updateTable('agent_notes').set({ expires_at: expiresAt }).where('id', '=', id).execute();
}

/** False when there is no such note. */
export async function deleteNote(db: Db, id: number): Promise<boolean> {
  const { numDeletedRows } = await db.deleteFrom('agent_notes').where('id', '=', id).executeTakeFirstOrThrow();
  return numDeletedRows > 0;
}
