import type { Db } from '../../adapters/postgres/database.js';
import { type FleetRow, lockFleet, readFleet, settingsOf } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { appraiser } from '../../domain/planner/index.js';
import { excessOf, shed } from '../../domain/shedding.js';
import type { Context } from '../context.js';
import { endInstance } from '../end.js';
import { fleetSnapshot } from '../snapshot.js';
import { transact } from '../transaction.js';
import { tryToWake } from '../wake.js';

async function isShedDue(db: Db, fleet: FleetRow): Promise<boolean> {
  const settings = settingsOf(fleet);
  const loweredMs = fleet.limit_lowered_at === null ? 0 : Date.parse(fleet.limit_lowered_at);
  if (Date.now() - loweredMs < settings.scale_down_delay * 1000) return false;
  return excessOf(await billingInstances(db), settings, Date.now()) !== null;
}

/** Sheds machines until the fleet fits its limits. Neither the LLM, `autonomy`, a pause nor a hold has a say. */
export async function enforceLimits(ctx: Context): Promise<void> {
  if (!(await isShedDue(ctx.db, await readFleet(ctx.db)))) return;
  const ended = await transact(ctx, async (tx) => {
    if (!(await isShedDue(tx.db, await lockFleet(tx.db)))) return [];
    const snapshot = await fleetSnapshot(ctx, tx.db);
    const appraise = appraiser(snapshot);
    const going = shed(
      snapshot.instances,
      snapshot.config,
      Date.now(),
      (each) => appraise.instance(each).expected_rate,
    );
    const rows: InstanceRow[] = [];
    for (const { instance, why } of going) {
      rows.push(await endInstance(tx, instance.uuid, { cause: 'budget', reason: `shed, because ${why}`, drain: true }));
    }
    return rows;
  });
  await tryToWake(ctx, ended);
}
