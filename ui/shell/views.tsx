import { type ReactElement, useEffect, useRef } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { AgentView } from '../agent/agent-view.js';
import { HostsView } from '../hosts/hosts-view.js';
import { InstanceView } from '../instances/instance-view.js';
import { InstancesView } from '../instances/instances-view.js';
import { OffersView } from '../offers/offers-view.js';
import { OverviewView } from '../overview/overview-view.js';
import { Boundary } from '../parts/boundary.js';
import { Empty, View } from '../parts/panel.js';
import { AlertsView } from '../records/alerts-view.js';
import { HistoryView } from '../records/history-view.js';
import { LogView } from '../records/log-view.js';
import { SettingsView } from '../settings/settings-view.js';
import { SpendView } from '../spend/spend-view.js';

/** `key` opens the view. O, L and B are vast-manager's. */
export const views = [
  { path: '/', name: 'Overview', key: 'h', component: OverviewView },
  { path: '/instances', name: 'Instances', key: 'i', component: InstancesView },
  { path: '/agent', name: 'Agent', key: 'a', component: AgentView },
  { path: '/alerts', name: 'Alerts', key: 'e', component: AlertsView },
  { path: '/offers', name: 'Offers', key: 'o', component: OffersView },
  { path: '/hosts', name: 'Hosts', key: 'b', component: HostsView },
  { path: '/spend', name: 'Spend', key: 'm', component: SpendView },
  { path: '/log', name: 'Log', key: 'l', component: LogView },
  { path: '/history', name: 'History', key: 'y', component: HistoryView },
  { path: '/settings', name: 'Settings', key: 's', component: SettingsView },
] as const;

/** Tab then goes on to the view's first control. */
export const focusView = (): void => document.querySelector('main')?.focus({ preventScroll: true });

export function CurrentView(): ReactElement {
  const [location] = useLocation();
  const shown = useRef(location);
  useEffect(() => {
    if (location === shown.current) return;
    shown.current = location;
    scrollTo(0, 0);
    focusView();
  }, [location]);

  return (
    <Boundary key={location}>
      <Switch>
        {views.map(({ path, component }) => (
          <Route key={path} path={path} component={component} />
        ))}
        <Route path="/instances/:instance">{({ instance }) => <InstanceView name={instance} />}</Route>
        <Route>
          <View title="Not found">
            <Empty>
              There is no such view. Go to the <Link href="/">overview</Link>.
            </Empty>
          </View>
        </Route>
      </Switch>
    </Boundary>
  );
}
