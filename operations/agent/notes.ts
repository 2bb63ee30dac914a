import {
  deleteNote,
  insertNote,
  notesInForce,
  removedNotesFact,
  renewNote,
  type StoredNote,
} from '../../adapters/postgres/agent/notes.js';
import { readMemory } from '../../adapters/postgres/agent/state.js';
import { fleetSettings, lockFleet } from '../../adapters/postgres/fleet.js';
import { restsOnOperator, withoutNotes } from '../../domain/agent/forgetting.js';
import type { Memory } from '../../domain/agent/memory.js';
import { notesFit, roomIn } from '../../domain/agent/prompt.js';
import type { AgentState } from '../../domain/agent/state.js';
import type { Note } from '../../domain/agent/views.js';
import { DroverError } from '../../domain/errors.js';
import { toIso } from '../../domain/time.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { transact } from '../transaction.js';
import { toolSpecs } from './tools/index.js';

const longestId = 999_999;
const keptRemovals = 50;

const noteOf = ({ run: _run, ...note }: StoredNote): Note => note;

export async function listNotes(ctx: Needs): Promise<Note[]> {
  return (await notesInForce(ctx.db, ctx.clock.now())).map(noteOf);
}

interface NewNote {
  text: string;
  /** The run that writes it, 0 for a tool outside a run, or null for the operator. */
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
    if (
      notesFit([...notes, { ...note, id: longestId }], roomIn(settings.agent_token_budget, toolSpecs, settings.unit))
    ) {
      return noteOf(await insertNote(db, note));
    }
    throw new DroverError(
      'refused',
      'The notes fill their share of the prompt. Remove one. The operator can raise agent_token_budget, or run: drover agent forget ID',
    );
  });
}

const noSuchNote = (id: number): DroverError =>
  new DroverError('not_found', `There is no note ${id}. List them with: drover agent notes`);

/** A host's log must not talk the model out of what the operator told it. */
export function checkRemoval(
  { notes, memory }: { notes: readonly Note[]; memory: Memory },
  id: number,
  isInstructed: boolean,
): void {
  const note = notes.find((each) => each.id === id);
  if (note === undefined) throw noSuchNote(id);
  if (isInstructed || (note.author === 'agent' && !restsOnOperator(memory, note.text))) return;
  throw new DroverError('refused', `Note ${id} is the operator's, and goes only when the operator asks.`);
}

export function removeNote(ctx: Needs, id: number): Promise<void> {
  return transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const note = await deleteNote(tx.db, id);
    if (note === null) throw noSuchNote(id);
    await removedNotesFact.write(
      tx.db,
      [...((await removedNotesFact.read(tx.db)) ?? []), { text: note.text, at: tx.clock.now() }].slice(-keptRemovals),
    );
    await audit(tx, 'remove_note', `note ${id}`, { reason: note.text });
  });
}

/** What a prompt holds of the past. */
export async function recall(ctx: Needs): Promise<{ state: AgentState; memory: Memory; notes: StoredNote[] }> {
  const [{ state, memory }, notes, removed] = await Promise.all([
    readMemory(ctx.db),
    notesInForce(ctx.db, ctx.clock.now()),
    removedNotesFact.read(ctx.db),
  ]);
  return { state, notes, memory: withoutNotes(memory, removed ?? []) };
}
