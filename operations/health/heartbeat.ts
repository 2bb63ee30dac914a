import { readSettings } from '../../adapters/postgres/fleet.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { readVitals, saveVitals, saveWorkerStatus } from '../../adapters/postgres/vitals.js';
import { extendDownload, trackDownload } from '../../domain/health/download.js';
import { type GpuQuery, missingGpus, readGpus } from '../../domain/health/gpus.js';
import { type HeartbeatReply, heartbeatSeconds, noVitals } from '../../domain/health/vitals.js';
import type { TaskCounts } from '../../domain/health/work.js';
import { timerStartMs } from '../../domain/instance/deadline.js';
import { stateForMachine } from '../../domain/instance/interruptions.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { isTrial } from '../../domain/trial/trial.js';
import type { Needs } from '../context.js';
import { bookDownloadProgress } from '../instance/download-cost.js';
import type { Extension } from '../instance/timeouts.js';

export interface Heartbeat {
  progress_bytes?: number | null | undefined;
  /** How often in a row `run_command` has exited soon after its start. */
  crashes?: number | null | undefined;
  /** What the worker has told the runner of, since the machine's start. */
  tasks?: TaskCounts | null | undefined;
  gpus?: GpuQuery | null | undefined;
  status?: unknown;
}

const crashLoopLength = 3;

export async function recordHeartbeat(
  ctx: Needs<'workload'>,
  row: InstanceRow,
  beat: Heartbeat,
): Promise<HeartbeatReply> {
  const nowMs = ctx.clock.nowMs();
  const at = toIso(nowMs);
  const settings = await readSettings(ctx.db);
  const bytes = row.state === 'registered' ? beat.progress_bytes : null;
  const isCrashing = (beat.crashes ?? 0) >= crashLoopLength;
  const gpus = beat.gpus ? readGpus(beat.gpus) : null;
  const missing = gpus && missingGpus(gpus, row.offer.num_gpus);
  // Nearly every heartbeat is a healthy running machine's, and that needs no reading.
  const vitals = isCrashing || missing !== null || bytes != null ? await readVitals(ctx.db, row.uuid) : noVitals;
  await saveVitals(ctx.db, row.uuid, {
    heartbeat_at: at,
    crashing_since: isCrashing ? (vitals.crashing_since ?? at) : null,
    ...(beat.crashes && { crashed_at: at }),
    ...(beat.tasks && { own_counts: beat.tasks }),
    gpus,
    // A tool that cannot tell neither starts a loss nor ends one.
    ...(gpus?.gpus && { gpu_loss: missing === null ? null : { since: vitals.gpu_loss?.since ?? at, text: missing } }),
    ...(bytes != null && { download: trackDownload(vitals.download, bytes, nowMs, settings) }),
  });
  if (bytes != null) await bookDownloadProgress(ctx.db, row, bytes);
  if (beat.status != null)
    await saveWorkerStatus(ctx.db, { uuid: row.uuid, at, status: redactedJson(ctx, beat.status) });
  const state = stateForMachine(row);
  const isStopping = row.parking || (state === 'draining' && row.state !== 'draining');
  // Only a machine that has run is matched to the queue, which a cordon needs.
  const awaitsCordon = ctx.workload?.cordon && !isTrial(row) && row.state === 'draining' && row.running_at !== null;
  // Neither a trial nor a parked machine that starts without drover does work that would be worth keeping it for.
  const runningOrphanTimeout = isTrial(row) || isStopping ? settings.orphan_timeout : settings.running_orphan_timeout;
  return {
    state,
    ...(state === 'draining' && { drain: awaitsCordon ? 'wait' : 'stop' }),
    interval: heartbeatSeconds(settings),
    orphan_timeout: Math.ceil(settings.orphan_timeout),
    running_orphan_timeout: runningOrphanTimeout && Math.ceil(runningOrphanTimeout),
  };
}

const redactedJson = (ctx: Needs<'workload'>, value: unknown): string =>
  JSON.stringify(value, (_key, each: unknown) => (typeof each === 'string' ? ctx.redact(each) : each));

/** More time for a machine whose download is visibly going to finish. */
export async function downloadExtension(
  ctx: Needs<'workload'>,
  row: InstanceRow,
  settings: Settings,
): Promise<Extension | null> {
  if (row.state !== 'registered') return null;
  const { download } = await readVitals(ctx.db, row.uuid);
  const untilMs = extendDownload(download, timerStartMs(row), ctx.clock.nowMs(), settings);
  if (download === null || untilMs === null) return null;
  return { untilMs, why: `the download is at ${Math.round(download.bytes / 1e9)} of ${settings.params_gb} GB` };
}
