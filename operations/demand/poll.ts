import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { type Demand, noDemand } from '../../domain/demand/demand.js';
import type { Workload, WorkloadReading } from '../../domain/demand/workload.js';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { minuteMs, toIso } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { transact } from '../transaction.js';
import { creditProvers } from './provers.js';

type Deps = Needs<'fleet' | 'webhook' | 'workload'>;

const demandFact = fact<{ demand: Demand; tried_ms: number; fresh_until_ms: number }>('demand');
/** Apart from the figures, because every launch reads those and only the monitor needs this. */
const bookmarkFact = fact<{ bookmark: unknown }>('demand_bookmark');
const alertKey = 'demand:stale';

/** Demand as the monitor last read it. It never calls the source, so it may run in a transaction. */
export async function currentDemand(ctx: Deps, db: Db = ctx.db): Promise<Demand> {
  const stored = await demandFact.read(db);
  if (stored === null) return ctx.workload === null ? noDemand : unread(ctx.workload);
  return { ...stored.demand, stale: stored.demand.stale || ctx.clock.nowMs() > stored.fresh_until_ms };
}

const unread = ({ source }: Workload): Demand => ({ ...noDemand, source, stale: true });

/** How long a reading stands for the present: a few of them may be late before it is stale. */
const freshMs = (settings: Settings): number =>
  3 * Math.max(settings.demand_interval, settings.monitor_interval) * 1000 + minuteMs;

/** Reads the source, if `demand_interval` has passed. A failure keeps the last figures, marked stale. */
export async function pollDemand(ctx: Deps): Promise<void> {
  const { workload } = ctx;
  const stored = await demandFact.read(ctx.db);
  if (workload === null) {
    if (stored === null) return;
    await resolveAlert(ctx, { prefix: 'demand:', except: [] });
    return demandFact.write(ctx.db, null);
  }
  const settings = await readSettings(ctx.db);
  const triedMs = ctx.clock.nowMs();
  if (stored !== null && Math.abs(triedMs - stored.tried_ms) < settings.demand_interval * 1000) return;

  const last = stored?.demand.source === workload.source ? stored.demand : unread(workload);
  const reading = await readSource(ctx, workload, (await bookmarkFact.read(ctx.db))?.bookmark ?? null);
  const demand: Demand =
    'error' in reading
      ? { ...last, stale: true, error: reading.error }
      : { source: workload.source, stale: false, ...reading.figures, read_at: toIso(triedMs) };
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    // A pass that was given up on may still be running, and its proofs must not be counted twice.
    if ((await demandFact.read(tx.db))?.tried_ms !== stored?.tried_ms) return;
    await demandFact.write(tx.db, { demand, tried_ms: triedMs, fresh_until_ms: triedMs + freshMs(settings) });
    if ('error' in reading) return;
    await bookmarkFact.write(tx.db, { bookmark: reading.bookmark });
    const sinceMs = last.read_at === undefined ? triedMs : Date.parse(last.read_at);
    const isUnbroken = !last.stale && triedMs - sinceMs <= freshMs(settings);
    await creditProvers(tx.db, workload, reading.provers, { sinceMs, untilMs: triedMs, isUnbroken }, settings);
  });
  await announce(ctx, last, demand, settings);
}

async function announce(ctx: Deps, before: Demand, demand: Demand, settings: Settings): Promise<void> {
  if (demand.error !== undefined) {
    const message = `${demand.error} The goal holds until it answers. Check it with: drover doctor`;
    return raiseAlert(ctx, { key: alertKey, severity: 'warning', message });
  }
  await resolveAlert(ctx, alertKey);
  // A fleet at zero should not sleep out agent_interval before it starts on a long download.
  if (settings.scaling === 'demand' && before.pending + before.running === 0 && demand.pending > 0) {
    await ctx.singletons.nudgeAgent('work has arrived');
  }
}

function readSource(ctx: Deps, workload: Workload, bookmark: unknown): Promise<WorkloadReading | { error: string }> {
  return workload.read(bookmark).catch((error: unknown) => ({ error: oneLine(ctx.redact(messageOf(error))) }));
}
