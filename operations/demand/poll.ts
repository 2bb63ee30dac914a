import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { type Demand, noDemand } from '../../domain/demand/demand.js';
import { addReading, type PastReading, type Peak, peakOf, unknownPast } from '../../domain/demand/peak.js';
import type { Workload, WorkloadReading } from '../../domain/demand/workload.js';
import { messageOf } from '../../domain/errors.js';
import { formatRate, oneLine } from '../../domain/format.js';
import type { Interval } from '../../domain/health/counting.js';
import { demandedCapacity } from '../../domain/planner/index.js';
import type { Snapshot } from '../../domain/planner/snapshot.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { minuteMs, toIso } from '../../domain/time.js';
import { rateIn } from '../../domain/unit.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { noteWorkDone } from '../health/shortfall.js';
import { fleetSnapshot, lastOffers } from '../planner/snapshot.js';
import { transact } from '../transaction.js';
import { estimateArrivals } from './arrivals.js';
import { countWork } from './counting.js';
import { demandFact, unread } from './current.js';
import { measureOutside } from './outside.js';
import { noteRecentWork } from './recent-work.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** Apart from the figures, because every launch reads those and only the monitor needs these. */
const bookmarkFact = fact<{ bookmark: unknown }>('demand_bookmark');
const pastFact = fact<PastReading[]>('demand_past');
const alertKey = 'demand:stale';

/** How long a reading stands for the present: a few of them may be late before it is stale. */
const freshMs = (settings: Settings): number =>
  3 * Math.max(settings.demand_interval, settings.monitor_interval) * 1000 + minuteMs;

/** Reads the source and counts each machine's tasks, every `demand_interval`. A failure keeps the last figures, marked stale. */
export async function pollDemand(ctx: Deps): Promise<void> {
  const { workload } = ctx;
  const [stored, settings] = [await demandFact.read(ctx.db), await readSettings(ctx.db)];
  const nowMs = ctx.clock.nowMs();
  if (stored !== null && Math.abs(nowMs - stored.tried_ms) < settings.demand_interval * 1000) return;

  const last =
    workload === null ? noDemand : stored?.demand.source === workload.source ? stored.demand : unread(workload);
  const answer = workload && (await readSource(ctx, workload));
  const reading = typeof answer === 'string' ? null : answer;
  const sinceMs = last.read_at === undefined ? (stored?.tried_ms ?? nowMs) : Date.parse(last.read_at);
  const isUnbroken = reading !== null && !last.stale && nowMs - sinceMs <= freshMs(settings);
  const interval = { sinceMs, untilMs: nowMs, isUnbroken };
  const offers = settings.scaling === 'demand' ? await lastOffers(ctx, settings) : null;

  const demand = await transact(ctx, async ({ db }) => {
    await lockFleet(db);
    // A pass that was given up on may still be running, and its proofs must not be counted twice.
    if ((await demandFact.read(db))?.tried_ms !== stored?.tried_ms) return null;
    const counting = await countWork(db, { reading, mustList: workload?.cordon != null }, interval, settings);
    if (workload === null || isUnbroken) await noteRecentWork(db, counting, interval);
    const estimate = await estimateArrivals(db, reading, counting, settings, nowMs);
    let demand = typeof answer === 'string' ? { ...last, stale: true, error: answer } : noDemand;
    if (workload !== null && reading !== null) {
      await bookmarkFact.write(db, { bookmark: reading.bookmark });
      demand = { source: workload.source, stale: false, ...reading.figures, ...estimate, read_at: toIso(nowMs) };
      demand.warnings &&= demand.warnings.map(ctx.redact);
      const provers = reading.provers.map((each) => (counting.isFlowing ? { ...each, hasWorkWaiting: false } : each));
      const measured = await measureOutside(db, provers, demand, interval, settings);
      demand.outside_proofs_hr = settings.outside_proofs_hr ?? demand.outside_proofs_hr ?? measured;
      const snapshot = async (): Promise<Snapshot> => ({ ...(await fleetSnapshot(ctx, db)), offers: offers ?? [] });
      demand.recent_peak = await followPeak(db, snapshot, demand, interval, settings);
      await noteWorkDone(db, counting, demand, interval, settings);
    }
    await demandFact.write(db, { demand, tried_ms: nowMs, fresh_until_ms: nowMs + freshMs(settings) });
    return demand;
  });
  if (demand !== null) await announce(ctx, stored?.demand ?? last, demand, settings);
}

/** The reading, or why there is none. */
async function readSource(ctx: Deps, workload: Workload): Promise<WorkloadReading | string> {
  const bookmark = (await bookmarkFact.read(ctx.db))?.bookmark ?? null;
  return workload.read(bookmark).catch((error: unknown) => oneLine(ctx.redact(messageOf(error))));
}

async function followPeak(
  db: Db,
  snapshot: () => Promise<Snapshot>,
  demand: Demand,
  { sinceMs, untilMs, isUnbroken }: Interval,
  settings: Settings,
): Promise<Peak | undefined> {
  const past = await pastFact.read(db);
  if (settings.scaling !== 'demand') {
    if (past !== null) await pastFact.write(db, null);
    return undefined;
  }
  const now = demandedCapacity({ ...(await snapshot()), demand });
  const holding = addReading(past ?? unknownPast(settings), now, isUnbroken ? (untilMs - sinceMs) / 1000 : 0, settings);
  await pastFact.write(db, holding);
  return peakOf(holding);
}

async function announce(ctx: Deps, before: Demand, demand: Demand, settings: Settings): Promise<void> {
  if (demand.error !== undefined) {
    const message = `${demand.error} The goal holds until it answers. Check it with: drover doctor`;
    return raiseAlert(ctx, { key: alertKey, severity: 'warning', message });
  }
  await (demand.source === null ? endAlert(ctx, alertKey, 'the source is no longer set') : resolveAlert(ctx, alertKey));
  if (settings.scaling !== 'demand') return;
  // A fleet that is short should not sleep out agent_interval before it starts on a long download.
  const [had, has] = [before.outside_proofs_hr ?? 0, demand.outside_proofs_hr ?? 0];
  if (has < 0.8 * had) {
    const news = `outside capacity has fallen from ${formatRate(had)} to ${rateIn(settings.unit, has)}`;
    ctx.log.info(`The queue's ${news}`);
    await ctx.singletons.nudgeAgent(news);
  } else if (before.pending + before.running === 0 && demand.pending > 0) {
    await ctx.singletons.nudgeAgent('work has arrived');
  }
}
