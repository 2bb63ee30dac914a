import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { AgentStatus } from '../../domain/agent/views.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Topic } from '../../domain/views/page-data.js';
import type { Overview } from '../../domain/views/replies.js';
import { client } from './session.js';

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
    meta: { topics },
    refetchInterval: everyMs,
    ...(keepPrevious && { placeholderData: (previous) => previous }),
  });
}

export const useOverview = (): UseQueryResult<Overview> =>
  useLive(['overview'], ['instances', 'settings', 'status'], client.overview, { everyMs: 10_000 });

export const useSettings = (): UseQueryResult<Settings> => useLive(['settings'], ['settings'], client.config);

export const useAgentStatus = (): UseQueryResult<AgentStatus> =>
  useLive(['agent'], ['agent', 'settings'], client.agent, { everyMs: 10_000 });
