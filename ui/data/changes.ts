import { QueryClient } from '@tanstack/react-query';
import { ApiError } from '../../api/client.js';
import { messageOf } from '../../domain/errors.js';
import { type Changes, changeWaitMs, type Topic } from '../../domain/views/page-data.js';
import { setServerTime } from './clock.js';
import { client } from './session.js';
import { Store } from './store.js';

export type Connection =
  /** `behind` lasts from when a tab is hidden, or drover answers again, until all that it shows is fetched anew. */
  | { kind: 'connecting' | 'live' | 'behind' | 'unauthorized' }
  /** `since` is drover's last answer, or null when it has never answered. */
  | { kind: 'lost'; since: string | null; reason: string };

export const connection = new Store<Connection>({ kind: 'connecting' });

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { retry: false, staleTime: 30_000, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
});

const breathMs = 150;
const retryMs = 1000;
/** A drover that hangs refuses no connection, so only its silence shows it. */
const silenceMs = changeWaitMs + 3000;

interface Watched {
  meta: Record<string, unknown> | undefined;
}

let latest: Changes | null = null;
/** The revisions of a query's topics when its last fetch began. */
const fetchedAt = new WeakMap<Watched, string>();

const revisionOf = (query: Watched): string =>
  ((query.meta?.topics ?? []) as Topic[]).map((topic) => latest?.revisions[topic]).join();

const isOutdated = (query: Watched): boolean => fetchedAt.get(query) !== revisionOf(query);

/**
 * A view that is opened again must not first show how things were, so its old answers go, and its fetches with them.
 * While drover is away, the answers are kept.
 */
function forgetOutdated(): void {
  void queryClient.resetQueries({
    type: 'inactive',
    predicate(query) {
      const { meta, state } = query;
      if (typeof meta?.everyMs !== 'number') return false;
      return isOutdated(query) || Date.now() - state.dataUpdatedAt > meta.everyMs;
    },
  });
}

/** A fetch in progress is left to finish and looked at again, so that a busy fleet cannot starve a slow query. */
function catchUp(): void {
  if (document.hidden) return;
  void queryClient.invalidateQueries({
    predicate: (query) => query.state.fetchStatus === 'idle' && isOutdated(query),
  });
}

export const refreshAll = (): Promise<void> => queryClient.invalidateQueries();

/** Whether drover would refuse every change. The views are drawn only once that is known. */
export const isReadOnly = (): boolean => latest?.read_only === true;

const lose = (reason: string): void => connection.set({ kind: 'lost', since: latest?.now ?? null, reason });

async function recover(): Promise<void> {
  const behind = { kind: 'behind' } as const;
  connection.set(behind);
  await refreshAll();
  if (connection.get() === behind) connection.set({ kind: 'live' });
}

/** `hasRested` says that changes have gone unheard. */
async function awaitChange(hasRested: boolean): Promise<void> {
  const waits = !hasRested && connection.get().kind !== 'lost';
  const silence = setTimeout(lose, silenceMs, 'drover has stopped answering.');
  latest = await client.changes(waits ? latest?.cursor : undefined).finally(() => clearTimeout(silence));
  setServerTime(latest.now);
  forgetOutdated();
  const { kind } = connection.get();
  if (kind === 'connecting') connection.set({ kind: 'live' });
  else if (kind === 'lost' || hasRested) void recover();
  else catchUp();
}

/** A browser has six connections to a host, for all its tabs, so a hidden one holds none. Answers whether it rested. */
async function restWhileHidden(): Promise<boolean> {
  if (!document.hidden) return false;
  if (connection.get().kind !== 'lost') connection.set({ kind: 'behind' });
  await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
  return true;
}

/** Keeps every query that names its topics up to date, until drover refuses the token. */
export async function followChanges(): Promise<void> {
  document.addEventListener('visibilitychange', catchUp);
  queryClient.getQueryCache().subscribe((event) => {
    const isClosed = event.type === 'observerRemoved' && !event.query.isActive();
    // The wait lets the next view take over the queries that it shares with the closed one.
    if (isClosed && connection.get().kind === 'live') setTimeout(forgetOutdated);
    if (event.type !== 'updated') return;
    if (event.action.type === 'fetch') fetchedAt.set(event.query, revisionOf(event.query));
    if (event.action.type === 'success') setTimeout(catchUp, breathMs);
  });

  for (let hasRested = false; ; hasRested = await restWhileHidden()) {
    try {
      await awaitChange(hasRested);
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) return connection.set({ kind: 'unauthorized' });
      lose(messageOf(error));
    }
    await new Promise((resolve) => setTimeout(resolve, connection.get().kind === 'lost' ? retryMs : breathMs));
  }
}
