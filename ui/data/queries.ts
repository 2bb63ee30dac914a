import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { AgentStatus } from '../../domain/agent/views.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import type { Topic } from '../../domain/views/page-data.js';
import type { Overview } from '../../domain/views/replies.js';
import { connection } from './changes.js';
import { onDroverClock } from './clock.js';
import { client } from './session.js';
import { useStore } from './store.js';

interface LiveOptions {
  /** Also fetch this often, for figures that move with the clock and for what belongs to no topic. */
  everyMs?: number;
  /** Show the last key's answer while the next one loads. */
  keepPrevious?: boolean;
}

/** What `ask` answers, fetched again whenever one of `topics` changes. */
export function useLive<T>(
  key: readonly unknown[],
  topics: readonly Topic[],
  ask: () => Promise<T>,
  { everyMs = 60_000, keepPrevious = false }: LiveOptions = {},
): UseQueryResult<T> {
  return useQuery<T>({
    queryKey: key,
    queryFn: () => ask(),
    meta: { topics, everyMs },
    refetchInterval: everyMs,
    ...(keepPrevious && { placeholderData: (previous) => previous }),
  });
}

/** Whether an answer still says how things are. Without that, nothing in it may be called healthy, late or overdue. */
export const useIsFresh = (query?: Pick<UseQueryResult, 'error'>): boolean =>
  useStore(connection).kind === 'live' && !query?.error;

/** When a query was last answered, less an age that the answer gave. For `Ago`, which then goes on counting. */
export const answeredAt = ({ dataUpdatedAt }: Pick<UseQueryResult, 'dataUpdatedAt'>, ageSeconds = 0): string =>
  toIso(onDroverClock(dataUpdatedAt) - ageSeconds * 1000);

export const useOverview = (): UseQueryResult<Overview> =>
  useLive(['overview'], ['instances', 'settings', 'status'], client.overview, { everyMs: 10_000 });

export const useSettings = (): UseQueryResult<Settings> => useLive(['settings'], ['settings'], client.config);

export const useAgentStatus = (): UseQueryResult<AgentStatus> =>
  useLive(['agent'], ['agent', 'settings'], client.agent, { everyMs: 10_000 });
