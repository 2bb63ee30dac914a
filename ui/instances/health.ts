import type { UseQueryResult } from '@tanstack/react-query';
import type { InstanceHealth } from '../../domain/health/vitals.js';
import { toIso } from '../../domain/time.js';
import { nowMs } from '../data/clock.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';

/** With its ages as moments, so that they go on counting when drover no longer answers. */
export interface DatedHealth extends InstanceHealth {
  judgedAt: string;
  heardAt: string | null;
  cuzkAt: string | null;
}

async function readHealth(uuid: string): Promise<DatedHealth> {
  const health = await client.health(uuid);
  const before = (seconds: number | null | undefined): string | null =>
    seconds == null ? null : toIso(nowMs() - seconds * 1000);
  return {
    ...health,
    judgedAt: toIso(nowMs()),
    heardAt: before(health.heartbeat_age_s),
    cuzkAt: before(health.cuzk?.age_s),
  };
}

export const useHealth = (uuid: string): UseQueryResult<DatedHealth> =>
  useLive(['health', uuid], ['instances'], () => readHealth(uuid), { everyMs: 1500, forget: true });
