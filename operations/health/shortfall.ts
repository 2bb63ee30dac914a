import type { Db } from '../../adapters/postgres/database.js';
import { fact, workDoneFact } from '../../adapters/postgres/facts.js';
import type { Demand } from '../../domain/demand/demand.js';
import { formatRate, plural } from '../../domain/format.js';
import type { Interval } from '../../domain/health/counting.js';
import { addWorkDone, findShortfall, isShortOf, type Measure, noWorkDone } from '../../domain/health/shortfall.js';
import { sameValue } from '../../domain/instance/spec.js';
import { plan, presentGoal } from '../../domain/planner/index.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import type { Counting } from '../demand/counting.js';
import { type FleetSnapshot, fleetSnapshot, lastOffers, whatIsMissing } from '../planner/snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** `target` is the setting as it was when the alert was last raised. */
const shortFact = fact<{ since_ms: number | null; alerted: { target: number; measure: Measure } | null }>('shortfall');
const alertKey = 'shortfall';

/** Adds a reading of the queue to what the whole fleet has done. */
export async function noteWorkDone(
  db: Db,
  { machines, done, isFlowing }: Counting,
  demand: Demand,
  { sinceMs, untilMs, isUnbroken }: Interval,
  settings: Settings,
): Promise<void> {
  if (!isUnbroken) return;
  const before = (await workDoneFact.read(db)) ?? noWorkDone;
  const [queue, seconds] = [isFlowing ? { ...demand, pending: 0 } : demand, (untilMs - sinceMs) / 1000];
  // With no machine running, it is the capacity that is short.
  await workDoneFact.write(db, machines === 0 ? null : addWorkDone(before, done, queue, seconds, settings));
}

async function explain(ctx: Deps, snapshot: FleetSnapshot, measure: Measure): Promise<string> {
  if (measure === 'work') {
    const [first, ...others] = snapshot.instances.filter(
      ({ state, symptom }) => state === 'running' && symptom != null,
    );
    return first === undefined
      ? 'No machine is suspect'
      : `Health suspects ${plural(others.length + 1, 'machine')} (${first.label}: ${first.symptom?.text})`;
  }
  const offers = (await lastOffers(ctx, snapshot.config)) ?? [];
  return whatIsMissing(ctx, snapshot.config)[0] ?? `The planner says: ${plan({ ...snapshot, offers }).summary}`;
}

/** Alerts when the fleet has been well short of its goal for `shortfall_patience`, whatever the cause. */
export async function warnOfShortfall(ctx: Deps): Promise<void> {
  const snapshot = await fleetSnapshot(ctx);
  const { config: settings, pauses = [] } = snapshot;
  const planned = plan(snapshot);
  const [goal, running] = [presentGoal(planned), planned.running_proofs_hr];
  const nowMs = ctx.clock.nowMs();
  const before = (await shortFact.read(ctx.db)) ?? { since_ms: null, alerted: null };
  // After a panic the fleet is meant to be empty, and the panic's own alert is open.
  const isWanted = before.alerted !== null || !pauses.some(({ kind }) => kind === 'panic');
  const since_ms = isWanted && isShortOf(goal, running) ? (before.since_ms ?? nowMs) : null;
  const isMeasured = snapshot.demand.source !== null;
  const work = (isWanted && isMeasured && (await workDoneFact.read(ctx.db))) || noWorkDone;
  const shortSeconds = since_ms === null ? null : (nowMs - since_ms) / 1000;
  const open = before.alerted && (isMeasured ? before.alerted.measure : 'capacity');
  const trouble = findShortfall({ goal, running, shortSeconds, work, open }, settings);

  if (trouble !== null) {
    const message = `${trouble.text}. ${await explain(ctx, snapshot, trouble.measure)}. See: drover status, and drover instances`;
    await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
  } else if (before.alerted !== null && settings.target_proofs_hr < before.alerted.target) {
    const outcome = `the target was lowered to ${formatRate(settings.target_proofs_hr)}; capacity is ${formatRate(running)}`;
    await endAlert(ctx, alertKey, outcome);
  } else if (before.alerted?.measure === 'work' && !isMeasured) {
    await endAlert(ctx, alertKey, 'the source of demand is no longer set');
  } else if (before.alerted !== null) await resolveAlert(ctx, alertKey);

  const alerted = trouble && { target: settings.target_proofs_hr, measure: open === 'work' ? open : trouble.measure };
  if (!sameValue(before, { since_ms, alerted })) await shortFact.write(ctx.db, { since_ms, alerted });
}
