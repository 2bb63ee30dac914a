import { readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { formatDuration } from '../../domain/format.js';
import { isHeld } from '../../domain/instance/instance.js';
import { marketLabel } from '../../domain/market/label.js';
import { isTrial, trialSeconds } from '../../domain/trial/trial.js';
import type { Needs } from '../context.js';
import { type EndRequest, endInstance } from '../instance/end.js';
import { transact } from '../transaction.js';
import { trialFact } from './record.js';
import { reportOn } from './report.js';

type Deps = Needs<'fleet' | 'installation' | 'markets' | 'temporal'>;

/** A running trial waits this many of the monitor's passes, and a minute at least, for what it has yet to show. */
const passesToWait = 3;

const liveTrials = async (ctx: Deps): Promise<InstanceRow[]> =>
  (await billingInstances(ctx.db)).filter((row) => isTrial(row) && row.state !== 'killed');

/** Nothing else looks up a machine that is listed. */
export async function lookUpTrial(ctx: Deps): Promise<void> {
  const stored = await trialFact.read(ctx.db);
  if (stored === null || stored.wasLookedUp) return;
  const row = (await liveTrials(ctx)).find(({ uuid }) => uuid === stored.uuid);
  if (row?.market_id == null) return;
  const machine = await ctx.markets.named(row.market).lookUp(row.market_id);
  if (machine?.label === marketLabel({ ...ctx, uuid: row.uuid }))
    await trialFact.write(ctx.db, { ...stored, wasLookedUp: true });
}

async function nextEnding(ctx: Deps, row: InstanceRow): Promise<Pick<EndRequest, 'reason' | 'drain'> | null> {
  const [settings, nowMs] = [await readSettings(ctx.db), ctx.clock.nowMs()];
  const limit = trialSeconds(settings);
  if (nowMs - Date.parse(row.launched_at) >= limit * 1000 || (row.state !== 'draining' && !isHeld(row, nowMs))) {
    return { reason: `the trial's time, ${formatDuration(limit)} at most, is over`, drain: false };
  }
  // Health leaves a held machine alone.
  const machine = (await readMachines(ctx.db, [row.uuid])).get(row.uuid);
  if (row.state === 'loading' && machine?.condition === 'down') {
    return { reason: `the market shows it as ${JSON.stringify(machine.status)}`, drain: false };
  }
  if (row.state !== 'running') return null;
  const { checks } = await reportOn(ctx, row);
  const isWaiting = checks.some(
    ({ check, verdict }) => verdict === 'pending' && check !== 'Drain' && check !== 'Destroy',
  );
  const waitMs = Math.max(60, passesToWait * settings.monitor_interval) * 1000;
  return isWaiting && nowMs - Date.parse(row.state_since) < waitMs
    ? null
    : { reason: 'the trial is done', drain: true };
}

/** Drains a trial that has shown all that it can, and kills one that cannot go on. It waits for no market. */
export async function advanceTrials(ctx: Deps): Promise<void> {
  for (const row of await liveTrials(ctx)) {
    const ending = await nextEnding(ctx, row);
    if (ending === null) continue;
    const stored = await trialFact.read(ctx.db);
    if (stored?.uuid === row.uuid) await trialFact.write(ctx.db, { ...stored, isOver: true });
    await transact(ctx, (tx) => endInstance(tx, row.uuid, { cause: 'manual', ...ending }));
  }
}
