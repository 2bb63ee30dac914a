import type { UseQueryResult } from '@tanstack/react-query';
import { isServing } from '../../domain/instance/instance.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { nowMs } from '../data/clock.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';

/** The machines not yet confirmed gone, newest first. */
export const readLiveInstances = async (): Promise<InstanceView[]> =>
  (await client.instances({ live: true, limit: 10_000 })).reverse();

export const useLiveInstances = (): UseQueryResult<InstanceView[]> =>
  useLive(['instances', 'live'], ['instances', 'settings'], readLiveInstances);

/** A replacement is no part of the capacity while the machine that it replaces is. */
export const waitsToTakeOver = ({ replaces }: InstanceView, live: readonly InstanceView[]): boolean =>
  replaces != null && live.some((each) => each.uuid === replaces && isServing(each, nowMs()));
