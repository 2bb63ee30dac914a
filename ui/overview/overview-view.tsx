import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { StatusLine } from '../agent/status-line.js';
import { FleetCharts } from '../charts/fleet-charts.js';
import { useOverview } from '../data/queries.js';
import { InstanceTable } from '../instances/instance-table.js';
import { useLiveInstances } from '../instances/live.js';
import { Loaded } from '../parts/loaded.js';
import { Panel, View } from '../parts/panel.js';
import { PauseButton } from '../shell/pause.js';
import { Attention } from './attention.js';
import { SummaryCards } from './summary-cards.js';

export function OverviewView(): ReactElement {
  const overview = useOverview();
  const instances = useLiveInstances();
  return (
    <View title="Overview" controls={<PauseButton />}>
      <Loaded query={overview} height={140}>
        {(data) => (
          <>
            <Attention overview={data} />
            <SummaryCards overview={data} />
          </>
        )}
      </Loaded>
      <StatusLine>
        <Link href="/agent">Conversation</Link>
      </StatusLine>
      <FleetCharts />
      <Panel title="Machines" controls={<Link href="/instances">All instances</Link>} flush>
        <Loaded query={instances}>
          {(rows) => <InstanceTable name="Machines" rows={rows} pageSize={10} empty="No machines are rented." />}
        </Loaded>
      </Panel>
    </View>
  );
}
