import { ActionIcon } from '@mantine/core';
import { Trash2 } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Note } from '../../domain/agent/views.js';
import { isReadOnly } from '../data/changes.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { Loaded } from '../parts/loaded.js';
import { Empty, Panel } from '../parts/panel.js';
import { Ago, In } from '../parts/time.js';
import { Composer } from './composer.js';

function askToRemove({ id, text }: Note): void {
  confirm({
    title: 'Remove this note?',
    consequence: `The agent will no longer be told: “${text}”`,
    verb: 'Remove',
    destructive: true,
    act: () => client.removeNote(id).then(() => 'The note is removed.'),
  });
}

function NoteRow({ note }: { note: Note }): ReactElement {
  return (
    <li>
      <div className="prose">
        {note.text}
        <p className="muted">
          #{note.id}, by the {note.author}, <Ago at={note.at} />
          {note.expires_at && (
            <>
              , expires <In at={note.expires_at} />
            </>
          )}
        </p>
      </div>
      {!isReadOnly() && (
        <ActionIcon aria-label={`Remove note ${note.id}`} onClick={() => askToRemove(note)}>
          <Trash2 size={14} />
        </ActionIcon>
      )}
    </li>
  );
}

export function NotesPanel(): ReactElement {
  return (
    <Panel title="Notes" note="in every prompt" flush>
      <Loaded query={useLive(['notes'], ['agent'], client.notes)} height={60}>
        {(notes) =>
          notes.length === 0 ? (
            <Empty>No notes.</Empty>
          ) : (
            <ul className="rows">
              {notes.map((note) => (
                <NoteRow key={note.id} note={note} />
              ))}
            </ul>
          )
        }
      </Loaded>
      <Composer
        label="New note"
        placeholder="A standing instruction"
        verb="Add"
        send={(text) => client.addNote(text)}
      />
    </Panel>
  );
}
