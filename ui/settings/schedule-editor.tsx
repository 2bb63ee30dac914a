import { ActionIcon, Button, NativeSelect, TextInput } from '@mantine/core';
import { Plus, Trash2 } from 'lucide-react';
import { type ChangeEvent, type ReactElement, type ReactNode, useMemo } from 'react';
import { describeEntry, describeSet, type ScheduleEntry } from '../../domain/schedule/entry.js';
import { comingChanges } from '../../domain/schedule/times.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { isReadOnly } from '../data/changes.js';
import { nowMs, useClock } from '../data/clock.js';
import { useUnit } from '../data/unit.js';
import { formatMoment, In } from '../parts/time.js';
import { problemWith, readDraft } from './drafts.js';
import { rowOf, type ScheduleRow } from './schedule-rows.js';

const changesShown = 4;
const scalings = [{ value: '', label: 'unchanged' }, 'target', 'demand'];

const entriesIn = (text: string): ScheduleEntry[] =>
  problemWith('schedule', text) === null ? (readDraft('schedule', text) as ScheduleEntry[]) : [];

interface EntryProps {
  name: string;
  row: ScheduleRow;
  /** Null removes it. */
  onChange: (row: ScheduleRow | null) => void;
}

function Entry({ name, row, onChange }: EntryProps): ReactElement {
  const { perHour } = useUnit();
  const text = JSON.stringify([row]);
  const { problem, sentence } = useMemo(
    () => ({
      problem: problemWith('schedule', text)
        ?.replace(/^schedule(\[0\]\.?|: )(set\.)?/, '')
        .replace(/^set /, 'It '),
      sentence: entriesIn(text).map(describeEntry),
    }),
    [text],
  );
  const bind = (field: keyof ScheduleRow) => ({
    value: row[field],
    onChange: (event: ChangeEvent<{ value: string }>) => onChange({ ...row, [field]: event.target.value }),
  });
  const number = { inputMode: 'decimal', placeholder: 'unchanged' } as const;
  return (
    <fieldset className="schedule-entry" aria-label={name}>
      <p className={problem ? 'toned prose' : 'prose'} data-tone="red">
        {problem ?? sentence}
      </p>
      {!isReadOnly() && (
        <>
          <ActionIcon aria-label={`Remove ${name.toLowerCase()}`} onClick={() => onChange(null)}>
            <Trash2 size={14} />
          </ActionIcon>
          <div>
            <TextInput label="Cron" className="code-input" spellCheck={false} {...bind('cron')} />
            <TextInput label="Time zone" placeholder="UTC" spellCheck={false} {...bind('zone')} />
            <TextInput label="Target" title={perHour} {...number} {...bind('target_proofs_hr')} />
            <TextInput label="Floor" title={perHour} {...number} {...bind('min_proofs_hr')} />
            <NativeSelect label="Scaling" data={scalings} {...bind('scaling')} />
          </div>
        </>
      )}
    </fieldset>
  );
}

function NextChanges({ text, settings, isDraft }: Omit<ScheduleEditorProps, 'onChange'>): ReactNode {
  const schedule = useMemo(() => entriesIn(text), [text]);
  // An entry comes at most once a minute, and working out its times is too slow for every second.
  const minute = useClock((now) => Math.floor(now / 60_000));
  const changes = useMemo(
    () => comingChanges({ ...settings, schedule }, Math.max(minute * 60_000, nowMs())).slice(0, changesShown),
    [settings, schedule, minute],
  );
  if (schedule.length === 0) return null;
  return (
    <section aria-label="Next changes">
      <h3>Next changes{isDraft && ', once this is saved'}</h3>
      {changes.length === 0 && <p className="muted">None: every entry sets what is in force.</p>}
      <ul>
        {changes.map(({ at, set }) => (
          <li key={at}>
            {describeSet(set)}{' '}
            <span className="muted">
              · <In at={at} />, at {formatMoment(at)} your time
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}

interface ScheduleEditorProps {
  /** The JSON of its rows. */
  text: string;
  settings: Settings;
  isDraft: boolean;
  onChange: (text: string) => void;
}

export function ScheduleEditor({ onChange, ...props }: ScheduleEditorProps): ReactElement {
  const rows = JSON.parse(props.text) as ScheduleRow[];
  const put = (at: number, row: ScheduleRow | null): void =>
    onChange(JSON.stringify(row === null ? rows.toSpliced(at, 1) : rows.toSpliced(at, 1, row)));
  const zone = rows.at(-1)?.zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const fresh = rowOf({ cron: '0 22 * * *', zone, set: { target_proofs_hr: props.settings.target_proofs_hr } });
  return (
    <div className="schedule stack">
      {rows.map((row, at) => (
        <Entry key={at} name={`Entry ${at + 1}`} row={row} onChange={(edited) => put(at, edited)} />
      ))}
      {isReadOnly() ? (
        rows.length === 0 && <p className="muted">none</p>
      ) : (
        <Button leftSection={<Plus size={14} />} w="fit-content" onClick={() => put(rows.length, fresh)}>
          Add an entry
        </Button>
      )}
      <NextChanges {...props} />
    </div>
  );
}
