import { readEvents } from '../../adapters/postgres/events.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { readLog } from '../../adapters/postgres/instance-logs.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { readCosts } from '../../adapters/postgres/ledger.js';
import { describeRental } from '../../domain/agent/notification.js';
import { DroverError } from '../../domain/errors.js';
import type { KillCause } from '../../domain/instance/instance.js';
import { toIso } from '../../domain/time.js';
import { judgeTrial } from '../../domain/trial/checks.js';
import { destroySeconds, isTrial, type TrialReport, trialSeconds } from '../../domain/trial/trial.js';
import type { Needs } from '../context.js';
import { checkHealth } from '../health/check.js';
import { findInstance } from '../instance/find.js';
import { trialFact } from './record.js';

type Deps = Needs<'markets' | 'temporal'>;

const interruptions: (KillCause | null)[] = ['manual', 'stopped', 'budget'];

/** How far a trial has come, from the database alone. */
export async function reportOn(ctx: Deps, row: InstanceRow): Promise<TrialReport> {
  const { uuid, label, market } = row;
  const [settings, health, stored] = [
    await readSettings(ctx.db),
    await checkHealth(ctx, uuid),
    await trialFact.read(ctx.db),
  ];
  const { sent = {}, wasLookedUp = false } = stored?.uuid === uuid ? stored : {};
  const checks = judgeTrial({
    instance: row,
    words: ctx.markets.named(market).words,
    reached: (await readEvents(ctx.db, uuid)).map(({ to_state }) => to_state),
    listedAs: health.vast_status,
    wasLookedUp,
    wasInterrupted: stored?.uuid === uuid && !stored.isOver && interruptions.includes(row.kill_cause),
    sent,
    log: (await readLog(ctx.db, uuid, {})).map(({ text }) => text),
    hardware: health.hardware,
    hasOwnOnstart: settings.onstart !== null,
  });
  return {
    uuid,
    label,
    market,
    description: describeRental(row),
    ended: row.destroyed_at !== null,
    ends_by: toIso(Date.parse(row.launched_at) + (trialSeconds(settings) + destroySeconds) * 1000),
    checks: checks.map((check) => ({ ...check, detail: ctx.redact(check.detail) })),
    cost_usd: (await readCosts(ctx.db, [uuid], ctx.clock.now())).get(uuid)?.usd ?? 0,
  };
}

export async function trialReport(ctx: Deps, name: string): Promise<TrialReport> {
  const row = await findInstance(ctx, name);
  if (isTrial(row)) return reportOn(ctx, row);
  throw new DroverError('not_found', `${row.label} is not a trial. Start one with: drover doctor --rent`);
}
