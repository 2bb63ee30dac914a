import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { HostRecord } from '../../domain/views/replies.js';
import { useClock } from '../data/clock.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { Tag } from '../parts/tag.js';
import { In } from '../parts/time.js';

export const useHosts = (): UseQueryResult<HostRecord[]> => useLive(['hosts'], ['instances', 'offers'], client.hosts);

/** Why drover keeps away from a host, if it does. */
export function HostStatus({ host: { banned, shunned_until } }: { host: HostRecord }): ReactNode {
  const isShunned = useClock((nowMs) => shunned_until !== null && Date.parse(shunned_until) > nowMs);
  if (banned !== null) return <Tag tone="red">banned</Tag>;
  return (
    isShunned &&
    shunned_until && (
      <Tag tone="orange">
        shunned, back <In at={shunned_until} />
      </Tag>
    )
  );
}
