import { Button } from '@mantine/core';
import { Pause } from 'lucide-react';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { StatusLine } from '../agent/status-line.js';
import { FleetCharts } from '../charts/fleet-charts.js';
import { useOverview } from '../data/queries.js';
import { client } from '../data/session.js';
import { InstanceTable, useLiveInstances } from '../instances/instance-table.js';
import { confirm } from '../parts/confirm.js';
import { Loaded } from '../parts/loaded.js';
import { Panel, View } from '../parts/panel.js';
import { Attention } from './attention.js';
import { SummaryCards } from './summary-cards.js';

function askToPause(): void {
  confirm({
    title: 'Pause the fleet?',
    consequence:
      "Launches, the agent's stops and health kills are suspended. Machines keep running and costing money, and timeouts and spending limits still act.",
    fields: [
      { name: 'for', label: 'For', description: 'Such as 2h. Leave it blank to pause until you resume.' },
      { name: 'reason', label: 'Reason' },
    ],
    verb: 'Pause',
    act: (answers) => client.pause(answers).then(() => 'The fleet is paused.'),
  });
}

export function OverviewView(): ReactElement {
  const overview = useOverview();
  const instances = useLiveInstances();
  const pause = !overview.data?.pauses.some(({ kind }) => kind === 'operator') && (
    <Button leftSection={<Pause size={14} />} onClick={askToPause}>
      Pause
    </Button>
  );
  return (
    <View title="Overview" controls={pause}>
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
