import { Button } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { Link } from 'wouter';
import type { AuditEntry } from '../../domain/audit/entry.js';
import type { Topic } from '../../domain/views/page-data.js';
import type { Page } from '../../domain/views/replies.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { Loaded } from '../parts/loaded.js';
import { Empty, Panel, View } from '../parts/panel.js';
import { ChangeRow } from '../settings/history.js';
import { Byline } from './byline.js';

const pageSize = 15;

interface PagedProps<Row> {
  title: string;
  topic: Topic;
  /** Newest first. */
  ask: (page: Page) => Promise<Row[]>;
  children: (row: Row, isNewest: boolean) => ReactElement;
}

/** The first page follows what happens. An older one stands still. */
function Paged<Row extends { id: number }>({ title, topic, ask, children }: PagedProps<Row>): ReactElement {
  const [cursors, setCursors] = useState<number[]>([]);
  const before = cursors.at(-1);
  // One row more says whether there is an older page.
  const page = useLive(['history', title, before], before ? [] : [topic], () => ask({ limit: pageSize + 1, before }));
  const next = page.data?.[pageSize] && page.data[pageSize - 1]?.id;
  const controls = (before || next) && (
    <>
      <Button disabled={!before} onClick={() => setCursors(cursors.slice(0, -1))}>
        Newer
      </Button>
      <Button disabled={!next} onClick={() => next && setCursors([...cursors, next])}>
        Older
      </Button>
    </>
  );
  return (
    <Panel title={title} controls={controls} flush>
      <Loaded query={page}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty>Nothing yet.</Empty>
          ) : (
            <ul className="rows">{rows.slice(0, pageSize).map((row, at) => children(row, !before && at === 0))}</ul>
          )
        }
      </Loaded>
    </Panel>
  );
}

function AuditRow({ entry }: { entry: AuditEntry }): ReactElement {
  const { action, target, instance } = entry;
  return (
    <li>
      <div className="prose">
        <strong>{action.replaceAll('_', ' ')}</strong>{' '}
        {instance === null ? target : <Link href={`/instances/${instance}`}>{target}</Link>}
        <Byline entry={entry} />
      </div>
    </li>
  );
}

const newestChanges = async (page: Page) => (await client.configHistory(page)).toReversed();

export function HistoryView(): ReactElement {
  return (
    <View title="History">
      <div className="columns halves">
        <Paged title="Who did what" topic="log" ask={client.audit}>
          {(entry) => <AuditRow key={entry.id} entry={entry} />}
        </Paged>
        <Paged title="Changes of settings" topic="settings" ask={newestChanges}>
          {(change, isLast) => <ChangeRow key={change.id} change={change} isLast={isLast} />}
        </Paged>
      </div>
    </View>
  );
}
