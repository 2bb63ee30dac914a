import { useSessionStorage } from '@mantine/hooks';
import type { SettingKey, Settings } from '../../domain/schemas/settings/index.js';
import { storageKey } from '../data/base-path.js';
import { isReadOnly } from '../data/changes.js';
import { type Bases, type Drafts, readDraft } from './drafts.js';

const useStored = <T extends object>(name: string) =>
  useSessionStorage<Partial<T>>({ key: storageKey(name), defaultValue: {}, getInitialValueInEffect: false });

/** The drafts of this tab, which outlive a look at another view and a reload. */
export function useDrafts(settings: Settings) {
  const [drafts, setDrafts] = useStored<Drafts>('settings-drafts');
  const [bases, setBases] = useStored<Bases>('settings-bases');

  function setDraft(key: SettingKey, draft: string | undefined): void {
    const { [key]: replaced, ...others } = drafts;
    if (replaced === undefined) setBases({ ...bases, [key]: settings[key] });
    setDrafts(draft === undefined ? others : { ...others, [key]: draft });
  }

  /** What was typed during the save stays, as an edit of what was sent. */
  function markSaved(sent: Drafts): void {
    const values = Object.entries(sent).map(([key, text]) => [key, readDraft(key as SettingKey, text)]);
    setBases((now) => ({ ...now, ...Object.fromEntries(values) }));
    setDrafts((now) =>
      Object.fromEntries(Object.entries(now).filter(([key, text]) => sent[key as SettingKey] !== text)),
    );
  }

  return { drafts: isReadOnly() ? {} : drafts, bases, setDraft, markSaved, discard: () => setDrafts({}) };
}
