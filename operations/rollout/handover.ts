import type { Db } from '../../adapters/postgres/database.js';
import { billingInstances, type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { launchesWithKey } from '../../adapters/postgres/rollout.js';
import { examineFleet } from '../../domain/health/fleet-health.js';
import { judgeProof, type Proof, workAround } from '../../domain/health/proof.js';
import { isOutdated } from '../../domain/instance/spec.js';
import { capacityToCover } from '../../domain/rollout/choice.js';
import type { Handover } from '../../domain/rollout/moves.js';
import { type Rollout, replacementPrefix } from '../../domain/rollout/rollout.js';
import { isFrozen } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { readWatched } from '../health/watched.js';
import { reachability } from '../monitor/presence.js';
import { type FleetSnapshot, fleetSnapshot } from '../planner/snapshot.js';

export type HandoverDeps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

/** How each running machine stands now. One that has proved itself before must only be free of symptoms. */
async function readProofs(ctx: HandoverDeps, { config, demand }: FleetSnapshot): Promise<Map<string, Proof>> {
  const nowMs = ctx.clock.nowMs();
  const watched = await readWatched(ctx, await billingInstances(ctx.db), await reachability(ctx));
  const { examined } = examineFleet(watched, config, nowMs);
  const running = examined.filter(({ instance }) => instance.state === 'running');
  const work = workAround(examined, demand);
  return new Map(
    running.map((each): [string, Proof] => [
      each.instance.uuid,
      each.instance.unproven || each.symptoms.length > 0 ? judgeProof(each, work, config, nowMs) : { kind: 'proved' },
    ]),
  );
}

/** `db` holds the fleet's lock. The replacements are locked too, so that none dies between this look and the drain. */
export async function readHandover(ctx: HandoverDeps, db: Db, rollout: Rollout, old: InstanceRow): Promise<Handover> {
  const rows = [];
  for (const uuid of await launchesWithKey(db, replacementPrefix(rollout.id, old)))
    rows.push(await lockInstance(db, uuid));
  const snapshot = await fleetSnapshot(ctx, db);
  const proofs = rows.some(({ state }) => state === 'running') ? await readProofs({ ...ctx, db }, snapshot) : null;
  return {
    old,
    isWanted: rollout.scope === 'instance' || isOutdated(old.spec, snapshot.config),
    launches: rows.map((row) => ({ ...row, proof: proofs?.get(row.uuid) })),
    isShort: capacityToCover(old, snapshot).missing > 0,
    isFrozen: await isFrozen(ctx, old.market, db),
  };
}
