import type { RemovedNote } from '../../../domain/agent/forgetting.js';
import type { Note } from '../../../domain/agent/views.js';
import type { Db } from '../database.js';
import { fact } from '../facts.js';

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

/** Null when there is no such note. */
export async function deleteNote(db: Db, id: number): Promise<StoredNote | null> {
  return (await db.deleteFrom('agent_notes').where('id', '=', id).returningAll().executeTakeFirst()) ?? null;
}

/** The notes that were removed last, which are kept out of the agent's memory. */
export const removedNotesFact = fact<RemovedNote[]>('removed_notes');
