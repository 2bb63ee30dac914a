import { type ReactElement, useMemo, useState } from 'react';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { Loaded } from '../parts/loaded.js';
import { LogLines } from '../parts/log-lines.js';
import { View } from '../parts/panel.js';
import { matches, SearchBox } from '../parts/search-box.js';

const tail = 500;

export function LogView(): ReactElement {
  const [search, setSearch] = useState('');
  const log = useLive(['log'], ['log'], () => client.ownLog(tail));
  const lines = useMemo(
    () => log.data?.filter(({ src, text }) => matches(search, [src, text])) ?? [],
    [log.data, search],
  );
  return (
    <View
      title="Log"
      note={`drover's own last ${tail} lines`}
      controls={<SearchBox label="Words or level" value={search} onChange={setSearch} />}
    >
      <Loaded query={log}>
        {() => (
          <div className="card filling own-log">
            <LogLines key={search} label="Log lines" lines={lines} />
          </div>
        )}
      </Loaded>
    </View>
  );
}
