import { readSettings } from '../../adapters/postgres/fleet.js';
import { readLog } from '../../adapters/postgres/instance-logs.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { readWorkerStatus } from '../../adapters/postgres/vitals.js';
import { DroverError } from '../../domain/errors.js';
import { summariseCuzk } from '../../domain/health/cuzk.js';
import { covers } from '../../domain/health/fleet-health.js';
import { hasMissedTasks } from '../../domain/health/proof.js';
import { findSymptoms, type InstanceWithVitals, type Symptom } from '../../domain/health/symptoms.js';
import { type InstanceHealth, noVitals } from '../../domain/health/vitals.js';
import { isInterrupted } from '../../domain/instance/lifecycle.js';
import { rateIn, unitWords } from '../../domain/unit.js';
import type { Needs } from '../context.js';
import { findInstance } from '../instance/find.js';
import { reachability } from '../monitor/presence.js';
import { openFleetFault } from './fleet-fault.js';
import { beliefAfter, readWatched } from './watched.js';

type Deps = Needs<'markets' | 'temporal'>;

const recentLogLines = 20;

const tenths = (value: number): number => Math.round(value * 10) / 10;

function verdictOf(
  { instance, vitals }: InstanceWithVitals,
  symptoms: Symptom[],
  isDown: boolean,
): InstanceHealth['verdict'] {
  if (instance.state === 'killed') return 'ended';
  if (isInterrupted(instance.state)) return 'unknown';
  if (symptoms.some((symptom) => symptom.fatal)) return 'unhealthy';
  if (symptoms.length > 0 || isDown) return 'suspect';
  return vitals.heartbeat_at === null && vitals.proofs_completed === 0 ? 'unknown' : 'healthy';
}

/** All that is stored about a machine's health. It calls neither the market nor the machine. */
export async function checkHealth(ctx: Deps, name: string | number): Promise<InstanceHealth> {
  const instance = await findInstance(ctx, name);
  const { uuid, label, state, bench_rate, observed_rate } = instance;
  const settings = await readSettings(ctx.db);
  const reach = await reachability(ctx);
  const [watched = { instance, vitals: noVitals }] = await readWatched(ctx, [instance], reach);
  const { vitals } = watched;
  const machine = (await readMachines(ctx.db, [uuid])).get(uuid);
  const status = await readWorkerStatus(ctx.db, uuid);
  const { isBelieved } = beliefAfter(reach, settings, ctx.clock.nowMs());
  const symptoms = findSymptoms(watched, settings, ctx.clock.nowMs()).map((each) =>
    isBelieved(each, watched)
      ? each
      : { ...each, fatal: false, text: `${each.text}, but machines have not been able to reach drover` },
  );
  const secondsSince = (at: string): number => Math.max(0, ctx.clock.nowMs() - Date.parse(at)) / 1000;
  const isDown = machine?.condition === 'down' && !isInterrupted(state);
  const { hardware, gpus, gpu_loss } = vitals;
  const { many } = unitWords(settings.unit);
  const findings = [
    ...symptoms.map(({ text, isOverruled }) =>
      isOverruled ? `${text}, but the queue still counts its ${many}` : text,
    ),
    vitals.trusted_rate !== null &&
      `its benchmark is implausible for its hardware, so it counts as ${rateIn(settings.unit, vitals.trusted_rate)}`,
    isDown && !symptoms.some(({ kind }) => kind === 'down') && 'the market shows it as not running',
    symptoms.length > 0 && covers(await openFleetFault(ctx.db), instance.market) && 'most of the fleet is failing too',
    hardware?.verdict === 'short' && 'its hardware falls short of its offer',
    !symptoms.some(({ kind }) => kind === 'gpu_lost') && (gpu_loss?.text ?? false),
    gpus?.gpus === null && `its GPUs cannot be read (${gpus.complaint})`,
    vitals.proofs_failed > vitals.proofs_completed &&
      vitals.attempts?.failing_since == null &&
      'more of its attempts have failed than succeeded',
    vitals.counted_by !== null &&
      hasMissedTasks(watched) &&
      `it has completed no task, although about ${Math.round(vitals.tasks_due)} were its share`,
    vitals.match_problem !== null &&
      `it cannot be matched to the queue, so its ${many} are ${vitals.counted_by === 'machine' ? 'counted on its own word' : 'not counted'}`,
  ];
  const { download, heartbeat_at, prover_address, proofs_completed: completed, proofs_failed: failed } = vitals;
  return {
    uuid,
    label,
    state,
    verdict: verdictOf({ instance, vitals }, symptoms, isDown),
    findings: state === 'killed' ? [] : findings.filter((finding) => finding !== false),
    vast_status: machine?.status ?? null,
    heartbeat_age_s: heartbeat_at === null ? null : Math.round(secondsSince(heartbeat_at)),
    hardware: hardware && { verdict: hardware.verdict, detail: hardware.detail },
    gpus: gpus?.gpus ?? null,
    download:
      download === null || state !== 'registered'
        ? null
        : {
            gb: tenths(download.bytes / 1e9),
            of_gb: settings.params_gb,
            mbps: download.bytes_per_second && tenths((download.bytes_per_second * 8) / 1e6),
          },
    bench_rate,
    observed_rate,
    proofs: prover_address === null && vitals.counted_by === null ? null : { completed, failed },
    prover: prover_address,
    cuzk: status && summariseCuzk(JSON.parse(status.status), secondsSince(status.at)),
    recent_logs: await readLog(ctx.db, uuid, { tail: recentLogLines }),
  };
}

/** The JSON that came with the machine's last heartbeat, as the host wrote it. */
export async function workerStatus(ctx: Deps, name: string): Promise<string> {
  const { uuid, label } = await findInstance(ctx, name);
  const stored = await readWorkerStatus(ctx.db, uuid);
  if (stored !== null) return stored.status;
  throw new DroverError('not_found', `${label} has sent no status. Its runner sends what DROVER_STATUS_URL answers.`);
}
