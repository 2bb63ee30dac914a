import type { Db } from '../../adapters/postgres/database.js';
import { unknownMachinesFact } from '../../adapters/postgres/facts.js';
import { type FleetRow, fleetSettings, lockFleet, readFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { describeExcess, shed } from '../../domain/budget/shedding.js';
import { staying } from '../../domain/budget/usage.js';
import { messageOf } from '../../domain/errors.js';
import type { Instance } from '../../domain/instance/instance.js';
import { appraiser } from '../../domain/planner/index.js';
import type { Snapshot } from '../../domain/planner/snapshot.js';
import { actingAs } from '../audit/record.js';
import type { Needs } from '../context.js';
import { endInstance } from '../instance/end.js';
import { fleetSnapshot } from '../planner/snapshot.js';
import { transact } from '../transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

async function isShedDue(db: Db, fleet: FleetRow, nowMs: number): Promise<boolean> {
  const settings = fleetSettings(fleet);
  const loweredMs = fleet.limit_lowered_at === null ? 0 : Date.parse(fleet.limit_lowered_at);
  if (nowMs - loweredMs < settings.scale_down_delay * 1000) return false;
  const unadopted = (await unknownMachinesFact.read(db))?.unadopted;
  return describeExcess(await billingInstances(db), settings, nowMs, unadopted) !== null;
}

/** The limits must hold even if the planner fails, so shedding then goes by the benchmarks. */
function rateEstimator(ctx: Deps, snapshot: Snapshot): (instance: Instance) => number {
  try {
    const appraise = appraiser(snapshot);
    const rates = new Map(staying(snapshot.instances).map((each) => [each, appraise.instance(each).expected_rate]));
    return (instance) => rates.get(instance) ?? 0;
  } catch (error) {
    ctx.log.error(`The planner failed, so shedding goes by the benchmarks: ${messageOf(error)}`);
    return (instance) => instance.bench_rate ?? 0;
  }
}

/** Sheds machines until the fleet fits its limits. Neither the LLM, `autonomy`, a pause nor a hold has a say. */
export async function enforceLimits(ctx: Deps): Promise<void> {
  if (!(await isShedDue(ctx.db, await readFleet(ctx.db), ctx.clock.nowMs()))) return;
  await transact(ctx, async (tx) => {
    if (!(await isShedDue(tx.db, await lockFleet(tx.db), ctx.clock.nowMs()))) return;
    const snapshot = await fleetSnapshot(ctx, tx.db);
    const going = shed(
      snapshot.instances,
      snapshot.config,
      ctx.clock.nowMs(),
      rateEstimator(ctx, snapshot),
      snapshot.unadopted,
    );
    for (const { instance, limit, why } of going) {
      await endInstance(actingAs(tx, { by: limit, via: 'limit' }), instance.uuid, {
        cause: 'budget',
        reason: `shed, because ${why}`,
        drain: true,
      });
    }
  });
}
