import { saveFindings } from '../../adapters/postgres/vitals.js';
import { oneLine } from '../../domain/format.js';
import type { Examined } from '../../domain/health/fleet-health.js';
import { judgeProof, type WorkAround } from '../../domain/health/proof.js';
import { sameValue } from '../../domain/instance/spec.js';
import { letsAnyGo, plan } from '../../domain/planner/index.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Needs } from '../context.js';
import { fleetSnapshot } from '../planner/snapshot.js';

/** Stores which machines are suspect and which have proved themselves, for the planner, rollouts and the views. */
export async function recordFindings(
  ctx: Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>,
  examined: readonly Examined[],
  work: WorkAround,
  settings: Settings,
): Promise<void> {
  const changes = examined.flatMap((each) => {
    const { uuid, unproven, symptom: before = null } = each.instance;
    const [worst] = each.symptoms;
    const symptom =
      worst === undefined
        ? null
        : { kind: worst.kind, text: oneLine(ctx.redact(worst.text)), ...(worst.isOverruled && { is_working: true }) };
    const proved = unproven === true && judgeProof(each, work, settings, ctx.clock.nowMs()).kind === 'proved';
    return proved || !sameValue(before, symptom) ? { uuid, symptom, proved } : [];
  });
  await saveFindings(ctx.db, changes);
  const hasCleared = changes.some(({ symptom }) => symptom === null);
  if (hasCleared && letsAnyGo(plan(await fleetSnapshot(ctx)))) {
    await ctx.singletons.nudgeAgent('a machine has proved itself, so others are surplus');
  }
}
