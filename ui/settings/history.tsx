import { Button } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { Link } from 'wouter';
import type { ConfigChange } from '../../domain/audit/entry.js';
import { plural } from '../../domain/format.js';
import { useAction } from '../data/action.js';
import { isReadOnly } from '../data/changes.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { Notice } from '../parts/notice.js';
import { Panel } from '../parts/panel.js';
import { Byline } from '../records/byline.js';
import { isOvertaken } from './change.js';
import { ChangeList, keysOf } from './change-list.js';
import { Sheds, uuidsShed } from './sheds.js';

const lastChange = async (): Promise<ConfigChange | null> => (await client.configHistory({ limit: 1 }))[0] ?? null;

async function askToUndo(change: ConfigChange, refusal?: string): Promise<void> {
  const back = change.changes.map(({ key, from, to }) => ({ key, from: to, to: from }));
  const preview = await client.previewConfig(Object.fromEntries(back.map(({ key, to }) => [key, to])));
  const shed = preview.sheds.length;
  confirm({
    title: shed > 0 ? `Undo it, and shed ${plural(shed, 'machine')}?` : 'Undo this change?',
    consequence: (
      <>
        {refusal && (
          <Notice tone="orange" urgent>
            {refusal}
          </Notice>
        )}
        <p>
          This takes back change {change.id}, by {change.by}:
        </p>
        <ChangeList changes={back} />
        <Sheds preview={preview} />
      </>
    ),
    verb: 'Undo',
    destructive: shed > 0,
    async act() {
      try {
        const { changes } = await client.undoConfig(change.id, { sheds: uuidsShed(preview) });
        return `Restored ${keysOf(changes)}.`;
      } catch (error) {
        // Only the same change is asked about again, with the machines that it would shed now.
        if (!isOvertaken(error) || (await lastChange())?.id !== change.id) throw error;
        await askToUndo(change, error.message);
        return null;
      }
    },
  });
}

interface ChangeRowProps {
  change: ConfigChange;
  /** Only the last change can be undone. */
  isLast: boolean;
  /** Names the settings without their values, which may fill a screen. */
  brief?: boolean;
}

export function ChangeRow({ change, isLast, brief }: ChangeRowProps): ReactElement {
  const undo = useAction('Could not undo', () => askToUndo(change));
  return (
    <li>
      <div className="prose">
        {brief ? <code>{keysOf(change.changes)}</code> : <ChangeList changes={change.changes} />}
        <Byline entry={change}>Change {change.id}</Byline>
      </div>
      {isLast && !isReadOnly() && (
        <Button loading={undo.isPending} onClick={() => undo.mutate()}>
          Undo
        </Button>
      )}
    </li>
  );
}

export function LastChange(): ReactNode {
  const { data: change } = useLive(['last-change'], ['settings'], lastChange);
  return (
    change && (
      <Panel title="Last change" controls={<Link href="/history">History</Link>} flush>
        <ul className="rows">
          <ChangeRow key={change.id} change={change} isLast brief />
        </ul>
      </Panel>
    )
  );
}
