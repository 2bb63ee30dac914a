import { Button } from '@mantine/core';
import type { ReactElement } from 'react';
import { type Alert, alertText, type Severity } from '../../domain/alerts/alert.js';
import { useAction } from '../data/action.js';
import { useLive, useOverview } from '../data/queries.js';
import { client } from '../data/session.js';
import { Loaded } from '../parts/loaded.js';
import { Empty, Panel, View } from '../parts/panel.js';
import { Tag, type Tone } from '../parts/tag.js';
import { Ago } from '../parts/time.js';

export const severityTones: Record<Severity, Tone> = { info: 'blue', warning: 'orange', critical: 'red' };

/** Each waiting approval also raises an alert, for the webhook. The page shows the approval itself in its place. */
export const withoutApprovals = (alerts: Alert[]): Alert[] => alerts.filter(({ key }) => !key.startsWith('approval:'));

export function DismissButton({ alert }: { alert: Alert }): ReactElement {
  const dismiss = useAction('Could not dismiss the alert', () => client.dismissAlert(alert.id));
  return (
    <Button loading={dismiss.isPending} onClick={() => dismiss.mutate()}>
      Dismiss
    </Button>
  );
}

function AlertList({ alerts, empty }: { alerts: Alert[]; empty: string }): ReactElement {
  if (alerts.length === 0) return <Empty>{empty}</Empty>;
  return (
    <ul className="rows">
      {alerts.toReversed().map((alert) => (
        <li key={alert.id}>
          <div className="prose">
            {alertText(alert)}
            <p className="muted">
              <Tag tone={severityTones[alert.severity]}>{alert.severity}</Tag> Raised <Ago at={alert.at} />
              {alert.resolved_at && (
                <>
                  , {alert.ending ?? 'ended'} <Ago at={alert.resolved_at} />
                </>
              )}
            </p>
          </div>
          {alert.resolved_at === null && <DismissButton alert={alert} />}
        </li>
      ))}
    </ul>
  );
}

export function AlertsView(): ReactElement {
  const overview = useOverview();
  const recent = useLive(['alerts'], ['status'], () => client.alerts({ limit: 100 }));
  return (
    <div className="stack narrow">
      <View title="Alerts">
        <Panel title="Open" flush>
          <Loaded query={overview}>
            {({ alerts }) => <AlertList alerts={withoutApprovals(alerts)} empty="No alert is open." />}
          </Loaded>
        </Panel>
        <Panel title="Closed" flush>
          <Loaded query={recent}>
            {(alerts) => <AlertList alerts={alerts.filter((alert) => alert.resolved_at !== null)} empty="None yet." />}
          </Loaded>
        </Panel>
      </View>
    </div>
  );
}
