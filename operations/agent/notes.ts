import {
  deleteNote,
  insertNote,
  notesInForce,
  renewNote,
  type StoredNote,
} from '../../adapters/postgres/agent/notes.js';
import { fleetSettings, lockFleet } from '../../adapters/postgres/fleet.js';
import { notesFit, roomIn } from '../../domain/agent/prompt.js';
import type { Note } from '../../domain/agent/views.js';
import { DroverError } from '../../domain/errors.js';
import { toIso } from '../../domain/time.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { transact } from '../transaction.js';
import { toolSpecs } from './tools/index.js';

const noteOf = ({ run: _run, ...note }: StoredNote): Note => note;

export async function listNotes(ctx: Needs): Promise<Note[]> {
  return (await notesInForce(ctx.db, ctx.clock.now())).map(noteOf);
}

interface NewNote {
  text: string;
  /** The run that writes it, or null for the operator. */
  run: number | null;
  /** Null keeps it until it is removed. */
  seconds: number | null;
}

/** Every note is in every prompt, so one that would not fit is refused. The same text again only renews its note. */
export function addNote(ctx: Needs, { run, seconds, ...given }: NewNote): Promise<Note> {
  const nowMs = ctx.clock.nowMs();
  const author = run === null ? 'operator' : 'agent';
  const expires_at = seconds === null ? null : toIso(nowMs + seconds * 1000);
  const note = { at: toIso(nowMs), text: ctx.redact(given.text), author, run, expires_at } as const;
  return transact(ctx, async (tx) => {
    const { db } = tx;
    const settings = fleetSettings(await lockFleet(db));
    await audit(tx, 'add_note', 'agent', { reason: note.text });
    const notes = await notesInForce(db, note.at);
    const twin = notes.find((each) => each.text === note.text && each.author === author);
    if (twin !== undefined) {
      await renewNote(db, twin.id, expires_at);
      return { ...noteOf(twin), expires_at };
    }
    if (notesFit([...notes, note], roomIn(settings.agent_token_budget, toolSpecs))) {
      return noteOf(await insertNote(db, note));
    }
    throw new DroverError(
      'refused',
      'The notes fill their share of the prompt. The operator can raise agent_token_budget, or remove one with: drover agent forget ID',
    );
  });
}

export function removeNote(ctx: Needs, id: number): Promise<void> {
  return transact(ctx, async (tx) => {
    if (await deleteNote(tx.db, id)) return audit(tx, 'remove_note', `note ${id}`);
    throw new DroverError('not_found', `There is no note ${id}. List them with: drover agent notes`);
  });
}
