import { setTimeout as sleep } from 'node:timers/promises';
import { isDiskFull } from '../../adapters/disk.js';
import { pingForWriting } from '../../adapters/postgres/database.js';
import { describeDatabaseFailure } from '../../adapters/postgres/failures.js';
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

const answerMs = 4000;

function failureOf(server: string, check: Promise<void>): Promise<string | null> {
  return Promise.race([
    check.then(
      () => null,
      (error: unknown) => explain(error)?.message ?? `${server} failed: ${messageOf(error)}`,
    ),
    sleep(answerMs, `${server} did not answer in ${answerMs / 1000} seconds.`, { ref: false }),
  ]);
}

/** Why this process cannot use each of them, or null where it can. */
export async function checkServers(ctx: Deps): Promise<Record<'disk' | 'postgres' | 'temporal', string | null>> {
  const [postgres, temporal] = await Promise.all([
    failureOf('Postgres', pingForWriting(ctx.db)),
    failureOf('Temporal', pingTemporal(ctx.temporal)),
  ]);
  const isFull = ctx.embeddedDir !== null && isDiskFull(ctx.embeddedDir);
  return { disk: isFull ? "The embedded servers' disk is full" : null, postgres, temporal };
}

/** The parts without which drover cannot do its job, and that are down, stalled or failing. */
export async function whatIsDown(ctx: Deps): Promise<Part[]> {
  const { disk, postgres, temporal } = await checkServers(ctx);
  const down = [
    disk && 'disk',
    postgres && 'postgres',
    temporal && 'temporal',
    ...(postgres || temporal ? [] : await stalledParts(ctx).catch(() => ['postgres'])),
  ];
  return parts.filter((part) => down.includes(part));
}

/** The error as whoever asked should see it, or null for a bug. */
export function explain(error: unknown): DroverError | null {
  if (error instanceof DroverError) return error;
  if (error instanceof ProviderError) return new DroverError('unavailable', error.message);
  const failure = describeDatabaseFailure(error);
  return failure === null ? null : new DroverError('unavailable', failure);
}

export const ownLog = (ctx: Deps, lines: number): Promise<LogLine[]> => tailOfOwnLog(ctx.db, lines);
