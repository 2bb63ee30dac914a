import { pageOfConfigChanges } from '../adapters/postgres/audit.js';
import { type Db, json } from '../adapters/postgres/database.js';
import { fact, scheduleAppliedFact, workDoneFact } from '../adapters/postgres/facts.js';
import {
  type FleetRow,
  fleetSettings,
  lockFleet,
  readSettings as readStored,
  updateFleet,
} from '../adapters/postgres/fleet.js';
import { reviseAllIn } from '../adapters/postgres/instances.js';
import { configNotice } from '../domain/agent/notification.js';
import { lowersGoal } from '../domain/agent/terms.js';
import { actorInProse, actorName, scheduleActor } from '../domain/audit/actor.js';
import { type ConfigChange, patchOf, type SettingChange } from '../domain/audit/entry.js';
import { lowersLimit } from '../domain/budget/limits.js';
import { DroverError } from '../domain/errors.js';
import { isTimed, states, timers } from '../domain/instance/lifecycle.js';
import { isOutdated, sameValue, toSpec } from '../domain/instance/spec.js';
import { parseRedacted } from '../domain/redacted-json.js';
import { describeWhen } from '../domain/schedule/entry.js';
import { dueEntries } from '../domain/schedule/times.js';
import { parseSettingsPatch, type SettingKey, type Settings } from '../domain/schemas/settings/index.js';
import { toIso } from '../domain/time.js';
import { actingAs, audit } from './audit/record.js';
import type { Needs } from './context.js';
import { filterCheck } from './market/offers.js';
import { forgiveRefusals } from './market/refusals.js';
import { type Transaction, transact } from './transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

export const readSettings = (ctx: Deps): Promise<Settings> => readStored(ctx.db);

export function changesOf(before: Settings, patch: Partial<Settings>): SettingChange[] {
  return Object.entries(patch)
    .map(([key, to]) => ({ key, from: before[key as SettingKey], to }))
    .filter(({ from, to }) => !sameValue(from, to));
}

/** A goal that was lowered under `observe` takes effect only when that ends. */
export const invitesStops = (before: Settings, after: Settings): boolean =>
  lowersGoal(before, after) || (before.autonomy === 'observe' && after.autonomy === 'auto');

/** The latest changes that came with a key. An attempt that was given up on must not land after a newer change. */
const appliedKeys = fact<{ key: string; id: number | null }[]>('applied_settings');

export interface SettingsChange {
  settings: Settings;
  changes: SettingChange[];
}

/** Throws to refuse a change. It runs under the fleet's lock, so what it finds still holds when the change is stored. */
export type Precondition = (db: Db, inForce: Settings, patch: Partial<Settings>) => Promise<void>;

/** A secret that was pasted into a setting, and taken out again, must not live on in its history. */
const withoutSecrets = ({ redact }: Pick<Deps, 'redact'>, changes: SettingChange[]): SettingChange[] =>
  parseRedacted(JSON.stringify(changes), redact) as SettingChange[];

async function store(
  tx: Transaction,
  fleet: FleetRow,
  patch: Partial<Settings>,
  reason?: string,
): Promise<SettingsChange> {
  const before = fleetSettings(fleet);
  const after = { ...before, ...patch };
  const changes = changesOf(before, patch);
  const now = tx.clock.now();
  // Another image or command may cure what made launches fail, so it is tried at once.
  const isNewSpec = isOutdated(toSpec(before), after);
  await updateFleet(tx.db, {
    settings: json({ ...fleet.settings, ...patch }),
    ...(invitesStops(before, after) && { target_lowered_at: now }),
    ...(lowersLimit(before, after) && { limit_lowered_at: now }),
    ...(isNewSpec && { failures_forgiven_at: now }),
  });
  if (isNewSpec) await forgiveRefusals(tx.db);
  // Work that was done for a lower goal is no shortfall against this one.
  if (lowersGoal(after, before)) await workDoneFact.write(tx.db, null);
  if (changes.length > 0) await audit(tx, 'config', changes.map(({ key }) => key).join(', '), { reason, changes });
  for (const { key, from, to } of changes) await tx.notify(configNotice(key, from, to, actorName(tx.actor)));
  const affected = states
    .filter(isTimed)
    .filter((state) => before[timers[state].timeout] !== after[timers[state].timeout]);
  for (const row of await reviseAllIn(tx.db, affected)) {
    tx.wake({ row, reason: `${actorInProse(tx.actor)} changed its timeout` });
  }
  return { settings: after, changes: withoutSecrets(tx, changes) };
}

/** Applies what the schedule has had due since it was last applied, and answers with the fleet after it. `fleet` must be locked. */
export async function applyDueEntries(tx: Transaction, fleet: FleetRow): Promise<FleetRow> {
  const nowMs = tx.clock.nowMs();
  const appliedMs = (await scheduleAppliedFact.read(tx.db)) ?? nowMs;
  let { settings } = fleet;
  for (const { entry, atMs } of dueEntries(fleetSettings(fleet).schedule, appliedMs, nowMs)) {
    const reason = `${describeWhen(entry)}, due at ${toIso(atMs)}`;
    await store(actingAs(tx, scheduleActor), { ...fleet, settings }, entry.set, reason);
    settings = { ...settings, ...entry.set };
  }
  // A process whose clock is behind must not make an entry due again.
  await scheduleAppliedFact.write(tx.db, Math.max(appliedMs, nowMs));
  return { ...fleet, settings };
}

/**
 * The one way to change settings, which records and notifies of each that it really changes. `fleet` must be locked.
 * What the schedule has due comes first, so that it never undoes a later change, and a new entry has no past.
 */
export async function writeSettings(
  tx: Transaction,
  fleet: FleetRow,
  patch: Partial<Settings>,
  reason?: string,
): Promise<SettingsChange> {
  return store(tx, await applyDueEntries(tx, fleet), patch, reason);
}

async function changing(
  ctx: Deps,
  work: (tx: Transaction, fleet: FleetRow) => Promise<SettingsChange>,
): Promise<SettingsChange> {
  const change = await transact(ctx, async (tx) => work(tx, await lockFleet(tx.db)));
  // Not awaited: the change is stored, and must not wait for Temporal.
  void ctx.singletons.wakeMonitor();
  return change;
}

/** Applies a change whole or not at all. A `key` that has been applied changes nothing, and answers as it did then. */
export async function applySettings(ctx: Deps, input: unknown, key?: string): Promise<SettingsChange> {
  const patch = parseSettingsPatch(input, await filterCheck(ctx));
  return changing(ctx, async (tx, fleet) => {
    if (key === undefined) return writeSettings(tx, fleet, patch);
    const applied = (await appliedKeys.read(tx.db)) ?? [];
    const earlier = applied.find((each) => each.key === key);
    if (earlier !== undefined) {
      const [first] = earlier.id === null ? [] : await pageOfConfigChanges(tx.db, { limit: 1, before: earlier.id + 1 });
      return { settings: fleetSettings(fleet), changes: withoutSecrets(tx, first?.changes ?? []) };
    }
    const change = await writeSettings(tx, fleet, patch);
    const id = change.changes.length === 0 ? null : ((await lastChange(tx.db))?.id ?? null);
    await appliedKeys.write(tx.db, [...applied, { key, id }].slice(-200));
    return change;
  });
}

export const changeSettings = async (ctx: Deps, input: unknown): Promise<Settings> =>
  (await applySettings(ctx, input)).settings;

export async function changeSettingsIf(ctx: Deps, input: unknown, check: Precondition): Promise<SettingsChange> {
  const patch = parseSettingsPatch(input, await filterCheck(ctx));
  return changing(ctx, async (tx, fleet) => {
    await check(tx.db, fleetSettings(fleet), patch);
    return writeSettings(tx, fleet, patch);
  });
}

export async function settingsHistory(
  ctx: Deps,
  page: Parameters<typeof pageOfConfigChanges>[1],
): Promise<ConfigChange[]> {
  return (await pageOfConfigChanges(ctx.db, page)).map((each) => ({
    ...each,
    changes: withoutSecrets(ctx, each.changes),
  }));
}

const lastChange = async (db: Db): Promise<ConfigChange | undefined> =>
  (await pageOfConfigChanges(db, { limit: 1 }))[0];

/** Takes the last change back, which is a change too. With `id`, only if that one is still the last. */
export function undoSettings(ctx: Deps, id?: number, check?: Precondition): Promise<SettingsChange> {
  return changing(ctx, async (tx, fleet) => {
    const last = await lastChange(tx.db);
    if (last === undefined) throw new DroverError('refused', 'No change of settings is on record.');
    if (id !== undefined && id !== last.id) {
      const message = `Change ${id} is not the last: ${last.by} made change ${last.id} at ${last.at}. See: drover config history`;
      throw new DroverError('refused', message);
    }
    const patch = parseSettingsPatch(patchOf(last.changes, 'from'));
    await check?.(tx.db, fleetSettings(fleet), patch);
    return writeSettings(tx, fleet, patch, `undoes change ${last.id}`);
  });
}
