import { Button, Group } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type SubmitEvent, useState } from 'react';
import { plural } from '../../domain/format.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { settingsHelpIn } from '../../domain/views/settings-help.js';
import { isReadOnly } from '../data/changes.js';
import { useSettings } from '../data/queries.js';
import { Loaded } from '../parts/loaded.js';
import { Failure } from '../parts/notice.js';
import { Empty, Panel, View } from '../parts/panel.js';
import { matches, SearchBox } from '../parts/search-box.js';
import { changeSettings } from './change.js';
import { LastChange } from './history.js';
import { SettingField } from './setting-field.js';
import { useDrafts } from './stored-drafts.js';

function SettingsForm({ settings, search }: { settings: Settings; search: string }): ReactElement {
  const { drafts, bases, setDraft, markSaved, discard } = useDrafts(settings);
  const changed = Object.keys(drafts).length;
  const save = useMutation({ mutationFn: () => changeSettings(drafts, bases, () => markSaved(drafts)) });

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (changed > 0 && !save.isPending) save.mutate();
  }

  const found = settingsHelpIn(settings.unit).filter(({ key, help, group }) => matches(search, [key, help, group]));
  return (
    <form className="stack" onSubmit={submit} onChange={() => save.isError && save.reset()}>
      {found.length === 0 && <Empty>No setting matches.</Empty>}
      {[...new Set(found.map((setting) => setting.group))].map((group) => (
        <Panel key={group} title={group} flush>
          {found
            .filter((setting) => setting.group === group)
            .map((setting) => (
              <SettingField
                key={setting.key}
                setting={setting}
                settings={settings}
                base={bases[setting.key]}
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
            <Button ml="auto" onClick={discard}>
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
        note={!isReadOnly() && 'A change is all or nothing, and applies at once.'}
        controls={<SearchBox label="Find a setting" value={search} onChange={setSearch} />}
      >
        {search === '' && <LastChange />}
        <Loaded query={settings}>{(data) => <SettingsForm settings={data} search={search} />}</Loaded>
      </View>
    </div>
  );
}
