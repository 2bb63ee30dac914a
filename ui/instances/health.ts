import type { UseQueryResult } from '@tanstack/react-query';
import type { InstanceHealth } from '../../domain/health/vitals.js';
import { answeredAt, useLive } from '../data/queries.js';
import { client } from '../data/session.js';

export const useHealth = (uuid: string): UseQueryResult<InstanceHealth> =>
  useLive(['health', uuid], ['instances'], () => client.health(uuid), { everyMs: 1500 });

/** The time of the machine's last heartbeat. */
export const heardAt = (health: UseQueryResult<InstanceHealth>): string | null =>
  health.data?.heartbeat_age_s == null ? null : answeredAt(health, health.data.heartbeat_age_s);
