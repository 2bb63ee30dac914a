import { type Db, json } from '../adapters/postgres/database.js';
import { fact } from '../adapters/postgres/facts.js';
import { fleetSettings, lockFleet, readSettings as readStored, updateFleet } from '../adapters/postgres/fleet.js';
import { reviseAllIn } from '../adapters/postgres/instances.js';
import { configNotice } from '../domain/agent/notification.js';
import { lowersGoal } from '../domain/agent/terms.js';
import { lowersLimit } from '../domain/budget/limits.js';
import { shed } from '../domain/budget/shedding.js';
import { isTimed, stages, states } from '../domain/instance/lifecycle.js';
import { isOutdated, sameValue, toSpec } from '../domain/instance/spec.js';
import { appraiser, plan } from '../domain/planner/index.js';
import { parseSettingsPatch, type SettingKey, type Settings } from '../domain/schemas/settings/index.js';
import type { ConfigPreview } from '../domain/views/replies.js';
import type { Needs } from './context.js';
import { forgiveRefusals } from './market/refusals.js';
import { fleetSnapshot } from './planner/snapshot.js';
import { transact } from './transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

export const readSettings = (ctx: Deps): Promise<Settings> => readStored(ctx.db);

function changesOf(before: Settings, patch: Partial<Settings>): ConfigPreview['changes'] {
  return Object.entries(patch)
    .map(([key, to]) => ({ key, from: before[key as SettingKey], to }))
    .filter(({ from, to }) => !sameValue(from, to));
}

/** A goal that was lowered under `observe` takes effect only when that ends. */
const invitesStops = (before: Settings, after: Settings): boolean =>
  lowersGoal(before, after) || (before.autonomy === 'observe' && after.autonomy === 'auto');

/** The keys of the latest changes that came with one. */
const appliedKeys = fact<string[]>('applied_settings_keys');

/** False for a key that has been applied. An attempt that was given up on must not land after a newer change. */
async function claimKey(db: Db, key: string): Promise<boolean> {
  const applied = (await appliedKeys.read(db)) ?? [];
  if (applied.includes(key)) return false;
  await appliedKeys.write(db, [...applied, key].slice(-200));
  return true;
}

/** Applies a change whole or not at all, once for each `key`, and notifies of each setting that it really changes. */
export async function changeSettings(ctx: Deps, input: unknown, key?: string): Promise<Settings> {
  const patch = parseSettingsPatch(input, ctx.markets.filterProblem);
  const after = await transact(ctx, async (tx) => {
    const fleet = await lockFleet(tx.db);
    const before = fleetSettings(fleet);
    if (key !== undefined && !(await claimKey(tx.db, key))) return before;
    const after = { ...before, ...patch };
    const now = ctx.clock.now();
    // Another image or command may cure what made launches fail, so it is tried at once.
    const isNewSpec = isOutdated(toSpec(before), after);
    await updateFleet(tx.db, {
      settings: json({ ...fleet.settings, ...patch }),
      ...(invitesStops(before, after) && { target_lowered_at: now }),
      ...(lowersLimit(before, after) && { limit_lowered_at: now }),
      ...(isNewSpec && { failures_forgiven_at: now }),
    });
    if (isNewSpec) await forgiveRefusals(tx.db);
    for (const { key, from, to } of changesOf(before, patch)) await tx.notify(configNotice(key, from, to));
    const affected = states
      .filter(isTimed)
      .filter((state) => before[stages[state].timeout] !== after[stages[state].timeout]);
    for (const row of await reviseAllIn(tx.db, affected)) tx.wake({ row, reason: 'the operator changed its timeout' });
    return after;
  });
  // Not awaited: the change is stored, and must not wait for Temporal.
  void ctx.singletons.wakeMonitor();
  return after;
}

/** What a change would do, for asking before it sheds machines. */
export async function previewSettings(ctx: Deps, input: unknown): Promise<ConfigPreview> {
  const patch = parseSettingsPatch(input, ctx.markets.filterProblem);
  const { config_changed_at: _changedAt, ...snapshot } = await fleetSnapshot(ctx);
  const before = snapshot.config;
  const after = { ...before, ...patch };
  const appraise = appraiser(snapshot);
  const overLimit = lowersLimit(before, after)
    ? shed(snapshot.instances, after, ctx.clock.nowMs(), (instance) => appraise.instance(instance).expected_rate)
    : [];
  const going = new Map(overLimit.map(({ instance, why }) => [instance.uuid, why]));
  if (invitesStops(before, after) && after.autonomy !== 'observe') {
    const instances = snapshot.instances.map((each) =>
      going.has(each.uuid) ? { ...each, state: 'draining' as const } : each,
    );
    const surplus = plan({ ...snapshot, instances, pauses: [], config: { ...after, scale_down_delay: 0 } });
    for (const { uuid, why } of surplus.stop) going.set(uuid, why);
  }
  const sheds = snapshot.instances.flatMap(({ uuid, label }) => {
    const why = going.get(uuid);
    return why === undefined ? [] : [{ uuid, label, why }];
  });
  return { changes: changesOf(before, patch), sheds };
}
