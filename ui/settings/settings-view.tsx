import { Button, Group } from '@mantine/core';
import { useSessionStorage } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type SubmitEvent, useState } from 'react';
import { plural } from '../../domain/format.js';
import type { SettingKey, Settings } from '../../domain/schemas/settings/index.js';
import { settingsHelpIn } from '../../domain/views/settings-help.js';
import { announce } from '../data/action.js';
import { storageKey } from '../data/base-path.js';
import { useSettings } from '../data/queries.js';
import { Loaded } from '../parts/loaded.js';
import { Failure } from '../parts/notice.js';
import { Empty, Panel, View } from '../parts/panel.js';
import { matches, SearchBox } from '../parts/search-box.js';
import { changeSettings } from './change.js';
import type { Drafts } from './drafts.js';
import { SettingField } from './setting-field.js';

function SettingsForm({ settings, search }: { settings: Settings; search: string }): ReactElement {
  // Drafts outlive a look at another view.
  const [drafts, setDrafts] = useSessionStorage<Drafts>({
    key: storageKey('settings-drafts'),
    defaultValue: {},
    getInitialValueInEffect: false,
  });
  const changed = Object.keys(drafts).length;
  const save = useMutation({
    mutationFn: (sent: Drafts) =>
      changeSettings(sent, () => {
        setDrafts((now) =>
          Object.fromEntries(Object.entries(now).filter(([key, text]) => sent[key as SettingKey] !== text)),
        );
        announce(`Saved ${Object.keys(sent).join(', ')}.`);
      }),
  });

  function setDraft(key: SettingKey, draft: string | undefined): void {
    const { [key]: _replaced, ...others } = drafts;
    setDrafts(draft === undefined ? others : { ...others, [key]: draft });
    save.reset();
  }

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (changed > 0) save.mutate(drafts);
  }

  const found = settingsHelpIn(settings.unit).filter(({ key, help, group }) => matches(search, [key, help, group]));
  return (
    <form className="stack" onSubmit={submit}>
      {found.length === 0 && <Empty>No setting matches.</Empty>}
      {[...new Set(found.map((setting) => setting.group))].map((group) => (
        <Panel key={group} title={group} flush>
          {found
            .filter((setting) => setting.group === group)
            .map((setting) => (
              <SettingField
                key={setting.key}
                setting={setting}
                value={settings[setting.key]}
                draft={drafts[setting.key]}
                onDraft={(draft) => setDraft(setting.key, draft)}
              />
            ))}
        </Panel>
      ))}
      {changed > 0 && (
        <div className="card save-bar">
          <Failure error={save.error} />
          <Group gap="xs">
            <strong>{plural(changed, 'unsaved change')}</strong>
            <Button ml="auto" onClick={() => setDrafts({})}>
              Discard
            </Button>
            <Button type="submit" variant="filled" loading={save.isPending}>
              Save
            </Button>
          </Group>
        </div>
      )}
    </form>
  );
}

export function SettingsView(): ReactElement {
  const settings = useSettings();
  const [search, setSearch] = useState('');
  return (
    <div className="stack narrow">
      <View
        title="Settings"
        note="A change is all or nothing, and applies at once."
        controls={<SearchBox label="Find a setting" value={search} onChange={setSearch} />}
      >
        <Loaded query={settings}>{(data) => <SettingsForm settings={data} search={search} />}</Loaded>
      </View>
    </div>
  );
}
