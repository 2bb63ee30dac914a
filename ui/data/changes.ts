import { QueryClient } from '@tanstack/react-query';
import { ApiError } from '../../api/client.js';
import { messageOf } from '../../domain/errors.js';
import { toIso } from '../../domain/time.js';
import type { Changes, Topic } from '../../domain/views/page-data.js';
import { nowMs, setServerTime } from './clock.js';
import { client } from './session.js';
import { Store } from './store.js';

export type Connection =
  | { kind: 'connecting' | 'live' | 'unauthorized' }
  /** `since` is null when drover has never answered. */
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

interface Watched {
  meta: Record<string, unknown> | undefined;
}

let latest: Changes | null = null;
/** The revisions of a query's topics when its last fetch began. */
const fetchedAt = new WeakMap<Watched, string>();

const revisionOf = (query: Watched): string =>
  ((query.meta?.topics ?? []) as Topic[]).map((topic) => latest?.revisions[topic]).join();

/** A fetch in progress is left to finish and looked at again, so that a busy fleet cannot starve a slow query. */
function catchUp(): void {
  if (document.hidden) return;
  void queryClient.invalidateQueries({
    predicate: (query) => query.state.fetchStatus === 'idle' && fetchedAt.get(query) !== revisionOf(query),
  });
}

export const refreshAll = (): Promise<void> => queryClient.invalidateQueries();

async function awaitChange(): Promise<void> {
  const before = connection.get().kind;
  latest = await client.changes(before === 'live' ? latest?.cursor : undefined);
  setServerTime(latest.now);
  if (before !== 'live') connection.set({ kind: 'live' });
  if (before === 'lost') void refreshAll();
  else catchUp();
}

/** Keeps every query that names its topics up to date, until drover refuses the token. */
export async function followChanges(): Promise<void> {
  document.addEventListener('visibilitychange', catchUp);
  queryClient.getQueryCache().subscribe((event) => {
    if (event.type !== 'updated') return;
    if (event.action.type === 'fetch') fetchedAt.set(event.query, revisionOf(event.query));
    if (event.action.type === 'success') setTimeout(catchUp, breathMs);
  });

  for (;;) {
    try {
      await awaitChange();
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) return connection.set({ kind: 'unauthorized' });
      const before = connection.get();
      const since = before.kind === 'lost' ? before.since : latest && toIso(nowMs());
      connection.set({ kind: 'lost', since, reason: messageOf(error) });
    }
    await new Promise((resolve) => setTimeout(resolve, connection.get().kind === 'live' ? breathMs : retryMs));
  }
}
