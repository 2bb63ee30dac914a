import { Button } from '@mantine/core';
import type { ReactElement, ReactNode } from 'react';
import { type Alert, alertText, type Severity } from '../../domain/alerts/alert.js';
import { announce, useAction } from '../data/action.js';
import { isReadOnly } from '../data/changes.js';
import { useLive, useOverview } from '../data/queries.js';
import { client } from '../data/session.js';
import { Loaded } from '../parts/loaded.js';
import { Message } from '../parts/message.js';
import { Empty, Panel, View } from '../parts/panel.js';
import { Tag, type Tone } from '../parts/tag.js';
import { Ago } from '../parts/time.js';

const recentAlerts = 100;

export const severityTones: Record<Severity, Tone> = { info: 'blue', warning: 'orange', critical: 'red' };

/** Each waiting approval also raises an alert, for the webhook. The page shows the approval itself in its place. */
export const withoutApprovals = (alerts: Alert[]): Alert[] => alerts.filter(({ key }) => !key.startsWith('approval:'));

export function DismissButton({ alert }: { alert: Alert }): ReactNode {
  const dismiss = useAction('Could not dismiss the alert', async () => {
    const { dismissed } = await client.dismissAlert(alert.id);
    if (!dismissed) announce({ kind: 'unchanged', text: 'That alert had closed already.' });
  });
  if (isReadOnly()) return null;
  // The second half of a double click could land on the next alert, which has moved up into this one's place.
  return (
    <Button loading={dismiss.isPending} onClick={({ detail: clicks }) => clicks < 2 && dismiss.mutate()}>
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
            <Message text={alertText(alert)} />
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
  const recent = useLive(['alerts'], ['status'], () => client.alerts({ limit: recentAlerts }));
  return (
    <div className="stack narrow">
      <View title="Alerts">
        <Panel title="Open" flush>
          <Loaded query={overview}>
            {({ alerts }) => <AlertList alerts={withoutApprovals(alerts)} empty="No alert is open." />}
          </Loaded>
        </Panel>
        <Panel title="Closed" note={recent.data?.length === recentAlerts && `among the last ${recentAlerts}`} flush>
          <Loaded query={recent}>
            {(alerts) => <AlertList alerts={alerts.filter((alert) => alert.resolved_at !== null)} empty="None yet." />}
          </Loaded>
        </Panel>
      </View>
    </div>
  );
}
