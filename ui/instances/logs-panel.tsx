import { NativeSelect } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import type { InstanceLogLine } from '../../domain/health/vitals.js';
import { queryClient } from '../data/changes.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { Loaded } from '../parts/loaded.js';
import { LogLines } from '../parts/log-lines.js';
import { Panel } from '../parts/panel.js';

const tail = 500;
const usualSources = ['all', 'setup', 'benchdaemon', 'benchout', 'run', 'cuzk', 'curio'];

const keyOf = (uuid: string, source: string): string[] => ['logs', uuid, source];
const knownLines = (uuid: string, source: string): InstanceLogLine[] =>
  queryClient.getQueryData(keyOf(uuid, source)) ?? [];

/** Asks only for the lines after the last that it has. */
async function followLog(uuid: string, source: string): Promise<InstanceLogLine[]> {
  const known = knownLines(uuid, source);
  const fresh = await client.logs(uuid, { source, tail, after: known.at(-1)?.seq });
  return [...known, ...fresh].slice(-tail);
}

export function LogsPanel({ uuid }: { uuid: string }): ReactElement {
  const [source, setSource] = useState('all');
  const log = useLive(keyOf(uuid, source), [], () => followLog(uuid, source), { everyMs: 700 });
  const sources = new Set([...usualSources, source, ...knownLines(uuid, 'all').map((line) => line.src)]);
  const picker = (
    <NativeSelect
      aria-label="Log source"
      maw={180}
      data={[...sources].map((value) => ({ value, label: value === 'all' ? 'All sources' : value }))}
      value={source}
      onChange={(event) => setSource(event.currentTarget.value)}
    />
  );
  return (
    <Panel title="Logs" controls={picker} flush>
      <Loaded query={log} height={340}>
        {(lines) => <LogLines key={source} label="Log lines" lines={lines} />}
      </Loaded>
    </Panel>
  );
}
