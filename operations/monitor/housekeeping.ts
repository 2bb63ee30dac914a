import { fact } from '../../adapters/postgres/facts.js';
import { pruneFleetTables } from '../../adapters/postgres/retention.js';
import { minuteMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { pruneOldLogs } from '../health/logs.js';
import { readSettings } from '../settings.js';
import { pruneOldSamples } from '../views/series.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

const prunedAtMs = fact<number>('pruned_at');

export async function pruneTables(ctx: Deps): Promise<void> {
  const nowMs = ctx.clock.nowMs();
  if (nowMs - ((await prunedAtMs.read(ctx.db)) ?? 0) < 10 * minuteMs) return;
  const cutoff = toIso(nowMs - (await readSettings(ctx)).retention * 1000);
  await pruneFleetTables(ctx.db, cutoff, nowMs);
  await pruneOldLogs(ctx);
  await pruneOldSamples(ctx);
  await prunedAtMs.write(ctx.db, nowMs);
}
