import { ActionIcon, Group, useComputedColorScheme, useMantineColorScheme } from '@mantine/core';
import { useColorScheme } from '@mantine/hooks';
import type { UseQueryResult } from '@tanstack/react-query';
import { FlaskConical, LogOut, Moon, Sun, Workflow } from 'lucide-react';
import { type ReactElement, useEffect, useRef } from 'react';
import { Link, useLocation } from 'wouter';
import { appliesTo } from '../../domain/budget/pauses.js';
import type { Overview } from '../../domain/views/replies.js';
import { type Connection, connection, isReadOnly } from '../data/changes.js';
import { useAgentStatus, useOverview } from '../data/queries.js';
import { isSignedIn, signOut } from '../data/session.js';
import { useStore } from '../data/store.js';
import icon from '../icon.svg';
import { Dot, Tag, type Tone } from '../parts/tag.js';
import { withoutApprovals } from '../records/alerts-view.js';
import { ShortcutList } from './shortcut-list.js';
import { views } from './views.js';

function Navigation({ alerts }: { alerts: number }): ReactElement {
  const [location] = useLocation();
  const approvals = useAgentStatus().data?.waiting_approvals ?? 0;
  const current = `/${location.split('/')[1]}`;
  const bar = useRef<HTMLElement>(null);
  useEffect(() => {
    const link = bar.current?.querySelector<HTMLElement>(`[href="#${CSS.escape(current)}"]`);
    if (link) bar.current?.scrollTo({ left: link.offsetLeft - innerWidth / 2 + link.offsetWidth / 2 });
  }, [current]);

  return (
    <nav ref={bar} aria-label="Views">
      {views.map(({ path, name, key }) => (
        <Link key={path} href={path} aria-keyshortcuts={key} aria-current={path === current ? 'page' : undefined}>
          {name}
          {path === '/alerts' && alerts > 0 && <Tag tone="red">{alerts}</Tag>}
          {path === '/agent' && approvals > 0 && <Tag tone="yellow">{approvals}</Tag>}
        </Link>
      ))}
    </nav>
  );
}

function freshnessOf({ kind }: Connection, { data, error }: UseQueryResult<Overview>): [Tone, string] {
  if (kind === 'lost') return ['red', 'Offline'];
  if (kind === 'behind') return ['gray', 'Catching up'];
  if (error) return ['orange', 'Not up to date'];
  const [stale, ...more] = (data?.markets ?? []).filter((market) => market.stale);
  if (stale === undefined) return ['green', 'Live'];
  return ['orange', more.length > 0 ? 'Markets are stale' : `${stale.title} is stale`];
}

function Freshness(): ReactElement {
  const [tone, word] = freshnessOf(useStore(connection), useOverview());
  return (
    <span className="freshness" role="status">
      <Dot tone={tone} /> {word}
    </span>
  );
}

/** Choosing what the system has goes back to following the system. */
function SchemeToggle(): ReactElement {
  const { setColorScheme } = useMantineColorScheme();
  const system = useColorScheme();
  const other = useComputedColorScheme() === 'dark' ? 'light' : 'dark';
  const label = `Switch to ${other}`;
  return (
    <ActionIcon aria-label={label} title={label} onClick={() => setColorScheme(other === system ? 'auto' : other)}>
      {other === 'dark' ? <Moon size={16} /> : <Sun size={16} />}
    </ActionIcon>
  );
}

const isAllPaused = ({ pauses, markets = [] }: Overview): boolean =>
  markets.every(({ name, renting }) => !renting || pauses.some((pause) => appliesTo(pause, name)));

export function Header(): ReactElement {
  const overview = useOverview().data;
  return (
    <header>
      {overview?.demo && (
        <p className="demo" data-tone="yellow">
          <FlaskConical size={14} />
          <strong>DEMO</strong> Machines and money are simulated.
        </p>
      )}
      <div className="header-bar">
        <div className="brand">
          <img src={icon} alt="" width={22} height={22} />
          drover
          {overview && overview.fleet !== 'default' && <span className="cut muted">{overview.fleet}</span>}
          {isReadOnly() && (
            <Tag tone="gray" title="This token may look, and change nothing">
              read-only
            </Tag>
          )}
          {overview && overview.pauses.length > 0 && (
            <Tag tone="orange">{isAllPaused(overview) ? 'paused' : 'partly paused'}</Tag>
          )}
        </div>
        <Navigation alerts={withoutApprovals(overview?.alerts ?? []).length} />
        <Group gap={4} ml="auto" wrap="nowrap">
          <Freshness />
          {overview?.temporal_ui_url && (
            <ActionIcon
              component="a"
              visibleFrom="sm"
              href={overview.temporal_ui_url}
              target="_blank"
              rel="noreferrer"
              aria-label="Temporal Web UI"
              title="Temporal Web UI"
            >
              <Workflow size={16} />
            </ActionIcon>
          )}
          <ShortcutList />
          <SchemeToggle />
          {isSignedIn && (
            <ActionIcon aria-label="Sign out" title="Sign out" onClick={signOut}>
              <LogOut size={16} />
            </ActionIcon>
          )}
        </Group>
      </div>
    </header>
  );
}
