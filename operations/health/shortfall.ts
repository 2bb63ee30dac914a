import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import type { Demand } from '../../domain/demand/demand.js';
import { formatRate } from '../../domain/format.js';
import type { Interval, Tally } from '../../domain/health/counting.js';
import { addWorkDone, describeShortfall, isShortOf, noWorkDone, type WorkDone } from '../../domain/health/shortfall.js';
import { plan } from '../../domain/planner/index.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { fleetSnapshot, lastOffers, whatIsMissing } from '../planner/snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

const workFact = fact<WorkDone>('work_done');
/** `target` is the setting as it was when the alert was last raised. */
const shortFact = fact<{ since_ms: number | null; alerted: { target: number } | null }>('shortfall');
const alertKey = 'shortfall';

/** Adds a reading of the queue to what the whole fleet has done. */
export async function noteWorkDone(
  db: Db,
  machines: readonly { tally: Tally | null }[],
  demand: Demand,
  { sinceMs, untilMs, isUnbroken }: Interval,
  settings: Settings,
): Promise<void> {
  if (!isUnbroken) return;
  const tallies = machines.flatMap(({ tally }) => tally ?? []);
  const sum = (of: 'completed' | 'failed'): number => tallies.reduce((total, tally) => total + tally[of], 0);
  // A few machines that are not counted cannot make the fleet look short by themselves.
  const own = tallies.length > 0.8 * machines.length ? { completed: sum('completed'), failed: sum('failed') } : null;
  const before = (await workFact.read(db)) ?? noWorkDone;
  // With no machine running, it is the capacity that is short.
  const seconds = (untilMs - sinceMs) / 1000;
  await workFact.write(db, machines.length === 0 ? null : addWorkDone(before, own, demand, seconds, settings));
}

/** Alerts when the fleet has been well short of its goal for `shortfall_patience`, whatever the cause. */
export async function warnOfShortfall(ctx: Deps): Promise<void> {
  const snapshot = await fleetSnapshot(ctx);
  const { config: settings, pauses = [] } = snapshot;
  const { goal_proofs_hr: goal, running_proofs_hr: running } = plan(snapshot);
  const nowMs = ctx.clock.nowMs();
  const before = (await shortFact.read(ctx.db)) ?? { since_ms: null, alerted: null };
  // After a panic the fleet is meant to be empty, and the panic's own alert is open.
  const isWanted = before.alerted !== null || !pauses.some(({ kind }) => kind === 'panic');
  const since_ms = isWanted && isShortOf(goal, running) ? (before.since_ms ?? nowMs) : null;
  const work = (isWanted && (await workFact.read(ctx.db))) || noWorkDone;
  const shortSeconds = since_ms === null ? null : (nowMs - since_ms) / 1000;
  const trouble = describeShortfall({ goal, running, shortSeconds, work, isOpen: before.alerted !== null }, settings);

  if (trouble !== null) {
    const offers = (await lastOffers(ctx, settings)) ?? [];
    const why = whatIsMissing(ctx, settings)[0] ?? `The planner says: ${plan({ ...snapshot, offers }).summary}`;
    const message = `${trouble}. ${why}. See: drover status, and drover instances`;
    await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
  } else if (before.alerted !== null && settings.target_proofs_hr < before.alerted.target) {
    const outcome = `the target was lowered to ${formatRate(settings.target_proofs_hr)}; capacity is ${formatRate(running)}`;
    await endAlert(ctx, alertKey, outcome);
  } else if (before.alerted !== null) await resolveAlert(ctx, alertKey);

  const alerted = trouble === null ? null : { target: settings.target_proofs_hr };
  if (since_ms !== before.since_ms || alerted?.target !== before.alerted?.target) {
    await shortFact.write(ctx.db, { since_ms, alerted });
  }
}
