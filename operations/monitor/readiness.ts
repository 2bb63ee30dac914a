import { isDiskFull } from '../../adapters/disk.js';
import { isDatabaseDown, ping } from '../../adapters/postgres/database.js';
import { tailOfOwnLog } from '../../adapters/postgres/own-log.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { ProviderError } from '../../domain/market/provider.js';
import type { LogLine } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { isMonitorLate, isStepFailing } from './pass-records.js';
import { workerSinceMs } from './presence.js';
import { stalledFact } from './stalls.js';

type Deps = Needs<'embeddedDir' | 'fleet' | 'temporal' | 'webhook'>;

const succeeds = (check: Promise<unknown>): Promise<boolean> =>
  Promise.race([
    check.then(
      () => true,
      () => false,
    ),
    new Promise<boolean>((resolve) => setTimeout(resolve, 4000, false).unref()),
  ]);

export const parts = ['disk', 'postgres', 'temporal', 'worker', 'monitor', 'agent', 'instance', 'rollout'] as const;
export type Part = (typeof parts)[number];

/** Without any of these, no limit is enforced. */
export const stopsEnforcement = (part: Part): boolean => part !== 'agent' && part !== 'instance' && part !== 'rollout';

async function stalledParts(ctx: Deps): Promise<Part[]> {
  const sinceMs = await workerSinceMs(ctx);
  if (sinceMs === null) return ['worker'];
  const stalled = ((await stalledFact.read(ctx.db)) ?? []).map(({ kind }) => kind);
  return (await isMonitorLate(ctx, sinceMs)) || (await isStepFailing(ctx)) ? [...stalled, 'monitor'] : stalled;
}

/** The parts without which drover cannot do its job, and that are down, stalled or failing. */
export async function whatIsDown(ctx: Deps): Promise<Part[]> {
  const [postgres, temporal] = await Promise.all([succeeds(ping(ctx.db)), succeeds(pingTemporal(ctx.temporal))]);
  const down = [
    ctx.embeddedDir !== null && isDiskFull(ctx.embeddedDir) && 'disk',
    !postgres && 'postgres',
    !temporal && 'temporal',
    ...(postgres && temporal ? await stalledParts(ctx).catch(() => ['postgres']) : []),
  ];
  return parts.filter((part) => down.includes(part));
}

/** The error as whoever asked should see it, or null for a bug. */
export function explain(error: unknown): DroverError | null {
  if (error instanceof DroverError) return error;
  if (error instanceof ProviderError) return new DroverError('unavailable', error.message);
  return isDatabaseDown(error) ? new DroverError('unavailable', `Postgres did not answer: ${messageOf(error)}`) : null;
}

export const ownLog = (ctx: Deps, lines: number): Promise<LogLine[]> => tailOfOwnLog(ctx.db, lines);
