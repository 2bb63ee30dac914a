import {
  firstSampleAt,
  insertSample,
  lastSample,
  marksSince,
  pruneSamples,
  samplesSince,
} from '../../adapters/postgres/samples.js';
import { limitUsage } from '../../domain/budget/usage.js';
import { unbilledDph } from '../../domain/instance/instance.js';
import { plan, presentGoal } from '../../domain/planner/index.js';
import { dayMs, minuteMs, toIso } from '../../domain/time.js';
import { arrivalRate, isSampleDue } from '../../domain/views/chart-samples.js';
import type { Sample, Series } from '../../domain/views/page-data.js';
import type { Needs } from '../context.js';
import { fleetSnapshot } from '../planner/snapshot.js';
import { readSettings } from '../settings.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

export const keptSeconds = 30 * 86_400;
/** Samples older than a day are thinned to one in this time. */
const thinnedSeconds = 600;
const shortestGapMs = 3000;
const pointsInChart = 500;
const marksInChart = 120;

/** A step of the monitor. */
export async function sampleFleet(ctx: Deps): Promise<void> {
  const last = await lastSample(ctx.db);
  if (last !== null && ctx.clock.nowMs() - Date.parse(last.at) < shortestGapMs) return;
  const snapshot = await fleetSnapshot(ctx);
  const planned = plan(snapshot);
  const { running_proofs_hr, projected_proofs_hr } = planned;
  const sample: Sample = {
    at: snapshot.now,
    goal_proofs_hr: presentGoal(planned),
    running_proofs_hr,
    projected_proofs_hr,
    demand_proofs_hr: arrivalRate(snapshot.demand),
    dph: limitUsage(snapshot, snapshot.config).dph - unbilledDph(snapshot.instances),
    max_dph: snapshot.config.max_dph,
  };
  if (isSampleDue(last, sample)) await insertSample(ctx.db, sample);
}

export async function pruneOldSamples(ctx: Deps): Promise<void> {
  const nowMs = ctx.clock.nowMs();
  await pruneSamples(ctx.db, toIso(nowMs - keptSeconds * 1000), toIso(nowMs - dayMs), thinnedSeconds);
}

/** The last `rangeSeconds`, or the fleet's whole life if that is shorter, in a bounded number of points. */
export async function fleetSeries(ctx: Deps, rangeSeconds: number): Promise<Series> {
  const nowMs = ctx.clock.nowMs();
  const [first, settings] = await Promise.all([firstSampleAt(ctx.db), readSettings(ctx)]);
  const from = toIso(nowMs - rangeSeconds * 1000);
  const spanSeconds = Math.min(rangeSeconds, (nowMs - (first === null ? nowMs : Date.parse(first))) / 1000);
  const stepFor = (count: number): number => Math.max(1, Math.ceil(spanSeconds / count));
  const sampledEvery = spanSeconds * 1000 > dayMs ? thinnedSeconds : minuteMs / 1000;
  return {
    from,
    to: toIso(nowMs),
    gap_s: 3 * Math.max(stepFor(pointsInChart), sampledEvery, settings.monitor_interval),
    samples: await samplesSince(ctx.db, from, stepFor(pointsInChart)),
    marks: await marksSince(ctx.db, from, stepFor(marksInChart)),
  };
}
