import { json } from '../../adapters/postgres/database.js';
import { billingInstances, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { isHeld } from '../../domain/instance/instance.js';
import { lastDrainMs, msLeft } from '../../domain/market/offer.js';
import type { Machine } from '../../domain/market/provider.js';
import { minuteMs } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { endInstance } from '../instance/end.js';
import { revise } from '../instance/transition.js';
import { readSettings } from '../settings.js';
import { transact } from '../transaction.js';

/** A host can extend a contract. The first end that a listing shows is also the only one known of an adopted machine. */
export async function followContract(ctx: Needs, row: InstanceRow, { offer: { ends_at } }: Machine): Promise<void> {
  if (ends_at == null || row.state === 'killed' || Math.abs(msLeft(row.offer, Date.parse(ends_at))) < minuteMs) return;
  await transact(ctx, async (tx) => {
    const before = await lockInstance(tx.db, row.uuid);
    await revise(tx, before, { offer: json({ ...before.offer, ends_at }) }, `its contract ends at ${ends_at}`);
  });
}

/**
 * Drains a machine in time for the end of its contract, at which the market stops it and goes on billing its disk.
 * The planner has usually replaced it by then.
 */
export async function endContracts(
  ctx: Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>,
): Promise<void> {
  const nowMs = ctx.clock.nowMs();
  const drainMs = lastDrainMs(await readSettings(ctx));
  for (const row of await billingInstances(ctx.db)) {
    const leftMs = msLeft(row.offer, nowMs);
    const isDue = leftMs <= 0 || (row.state === 'running' && leftMs <= drainMs);
    if (!isDue || row.state === 'killed' || isHeld(row, nowMs)) continue;
    const reason = `its contract ${leftMs > 0 ? 'ends' : 'ended'} at ${row.offer.ends_at}`;
    await transact(ctx, (tx) => endInstance(tx, row.uuid, { cause: 'stopped', reason, drain: leftMs > 0 }));
  }
}
