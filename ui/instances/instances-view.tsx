import { Button, NativeSelect } from '@mantine/core';
import { useSessionStorage } from '@mantine/hooks';
import { type ReactElement, useState } from 'react';
import { plural } from '../../domain/format.js';
import { states } from '../../domain/instance/lifecycle.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { storageKey } from '../data/base-path.js';
import { nowMs } from '../data/clock.js';
import { useLive, useOverview } from '../data/queries.js';
import { client } from '../data/session.js';
import { StaleMarkets } from '../overview/attention.js';
import { Loaded } from '../parts/loaded.js';
import { View } from '../parts/panel.js';
import { matches, SearchBox } from '../parts/search-box.js';
import { InstanceTable } from './instance-table.js';
import { useLiveInstances } from './live.js';
import { RolloutNotice } from './rollout.js';
import { lookOf, marksOf, stateLooks } from './state.js';

const stageChoices = [
  { value: 'rented', label: 'Rented now' },
  ...states.map((state) => ({ value: stateLooks[state].name, label: `Only ${stateLooks[state].name}` })),
  ...['suspect', 'held', 'bid'].map((value) => ({ value, label: `Only ${value}` })),
  { value: 'ended', label: 'Only ended' },
  { value: 'all', label: 'Rented and ended' },
];

const historyStep = 1000;
const longestHistory = 10_000;

interface Filter {
  stage: string;
  search: string;
}

function passes(instance: InstanceView, { stage, search }: Filter): boolean {
  const { label, uuid, state, offer, kill_cause, kill_reason } = instance;
  const { name } = lookOf(instance);
  const place = [marketTitleOf(instance), offer.location, offer.machine_id];
  const words = [label, uuid, state, name, offer.gpu_name, ...place, kill_cause, kill_reason];
  const marks = marksOf(instance, nowMs()).map((mark) => mark.name);
  return ['rented', 'all', name, ...marks].includes(stage) && matches(search, [...words, ...marks]);
}

function Matching({ instances, filter }: { instances: InstanceView[]; filter: Filter }): ReactElement {
  const rows = instances.filter((instance) => passes(instance, filter));
  const empty =
    instances.length === 0 ? 'No machines are rented.' : `None of ${plural(instances.length, 'instance')} matches.`;
  return (
    <div className="card">
      <InstanceTable name="Instances" rows={rows} empty={empty} />
    </div>
  );
}

function Rented({ filter }: { filter: Filter }): ReactElement {
  return <Loaded query={useLiveInstances()}>{(rows) => <Matching instances={rows} filter={filter} />}</Loaded>;
}

function History({ filter }: { filter: Filter }): ReactElement {
  const [limit, setLimit] = useState(historyStep);
  const ask = async (): Promise<InstanceView[]> => (await client.instances({ limit })).reverse();
  const history = useLive(['instances', limit], ['instances', 'settings'], ask, { keepPrevious: true });
  return (
    <>
      <Loaded query={history}>{(rows) => <Matching instances={rows} filter={filter} />}</Loaded>
      {history.data?.length === limit && limit < longestHistory && (
        <Button mx="auto" onClick={() => setLimit(limit + historyStep)}>
          Load older instances
        </Button>
      )}
    </>
  );
}

export function InstancesView(): ReactElement {
  const markets = useOverview().data?.markets ?? [];
  const [filter, setFilter] = useSessionStorage<Filter>({
    key: storageKey('instance-filter'),
    defaultValue: { stage: 'rented', search: '' },
    getInitialValueInEffect: false,
  });
  const controls = (
    <>
      <SearchBox
        label="Label, GPU or host"
        value={filter.search}
        onChange={(search) => setFilter({ ...filter, search })}
      />
      <NativeSelect
        aria-label="Stage"
        data={stageChoices}
        value={filter.stage}
        onChange={(event) => setFilter({ ...filter, stage: event.currentTarget.value })}
      />
    </>
  );
  return (
    <View title="Instances" controls={controls}>
      <StaleMarkets markets={markets} />
      <RolloutNotice />
      {['ended', 'all'].includes(filter.stage) ? <History filter={filter} /> : <Rented filter={filter} />}
    </View>
  );
}
