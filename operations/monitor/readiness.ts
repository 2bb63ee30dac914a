import { isDatabaseDown, ping } from '../../adapters/postgres/database.js';
import { tailOfOwnLog } from '../../adapters/postgres/own-log.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { ProviderError } from '../../domain/market/provider.js';
import type { LogLine } from '../../domain/views/replies.js';
import type { Context } from '../context.js';
import { reachability } from './presence.js';

const succeeds = (check: Promise<unknown>): Promise<boolean> =>
  Promise.race([
    check.then(
      () => true,
      () => false,
    ),
    new Promise<boolean>((resolve) => setTimeout(resolve, 4000, false).unref()),
  ]);

/** The parts without which drover cannot do its job, and that are down. */
export async function whatIsDown(ctx: Context): Promise<string[]> {
  const [postgres, temporal] = await Promise.all([succeeds(ping(ctx.db)), succeeds(pingTemporal(ctx.temporal))]);
  if (!postgres || !temporal) return [...(postgres ? [] : ['postgres']), ...(temporal ? [] : ['temporal'])];
  return (await reachability(ctx)).absent.filter((role) => role === 'worker');
}

/** The error as whoever asked should see it, or null for a bug. */
export function explain(error: unknown): DroverError | null {
  if (error instanceof DroverError) return error;
  if (error instanceof ProviderError) return new DroverError('unavailable', error.message);
  return isDatabaseDown(error) ? new DroverError('unavailable', `Postgres did not answer: ${messageOf(error)}`) : null;
}

export const ownLog = (ctx: Context, lines: number): Promise<LogLine[]> => tailOfOwnLog(ctx.db, lines);
