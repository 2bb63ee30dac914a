import { readSettings } from '../../adapters/postgres/fleet.js';
import { saveHostRate } from '../../adapters/postgres/hosts.js';
import { acknowledge, type InstanceRow, lockInstance, updateInstance } from '../../adapters/postgres/instances.js';
import { DroverError } from '../../domain/errors.js';
import { formatDuration, formatRate, oneLine } from '../../domain/format.js';
import { isHeld } from '../../domain/instance/instance.js';
import { stateForMachine } from '../../domain/instance/interruptions.js';
import { isStopped, ruleOnStep } from '../../domain/instance/lifecycle.js';
import type { Report, Ruling, Verdict } from '../../domain/instance/report.js';
import { hostId } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { isTrial } from '../../domain/trial/trial.js';
import { rateIn } from '../../domain/unit.js';
import type { Needs } from '../context.js';
import { type Transaction, transact } from '../transaction.js';
import { endDrain } from './end.js';
import { instancePassMark } from './rent.js';
import { readStatus } from './status.js';
import { type Move, remark, transition } from './transition.js';
import { restoreWorkflow } from './wake.js';

type Deps = Needs<'instanceWorkflows' | 'markets' | 'temporal'>;

const accepted: Verdict = { kind: 'accepted', passed: true };

/** The verdict on a report that changes nothing, or null for one that does. */
function verdictWithoutChange(row: InstanceRow, report: Report): Verdict | null {
  if (row.state === 'killed') {
    const isRepeat = report.step === 'failed' || report.step === 'drained' || row.kill_cause === 'bench_failed';
    return isRepeat
      ? { kind: 'accepted', passed: false }
      : { kind: 'refused', reason: `${row.label} has been killed.` };
  }
  if (report.step === 'failed') return null;
  if (report.step === 'drained' && row.state === 'draining') return row.power_order === null ? null : accepted;
  // A runner ends for good once its /drained is accepted. One that was parked begins with that report.
  const ruling = ruleOnStep(stateForMachine(row), report.step);
  if (ruling.kind === 'advance' && (report.step === 'drained' || isStopped(row.state))) {
    return { kind: 'refused', reason: `${row.label} is ${row.state}, so it cannot report /${report.step}.` };
  }
  if (ruling.kind !== 'skipped') return ruling.kind === 'repeated' ? accepted : null;
  const expected = ruling.expected === null ? '' : `: /${ruling.expected} comes next`;
  return { kind: 'refused', reason: `${row.label} is ${row.state}, so it cannot report /${report.step}${expected}.` };
}

/** The API's half: hands a report to the instance's workflow, and answers whether the machine passed. */
export async function submitReport(ctx: Deps, row: InstanceRow, report: Report): Promise<boolean> {
  const clean = report.step === 'failed' ? { ...report, message: oneLine(ctx.redact(report.message), 400) } : report;
  // Repeats stay out of the workflow's history, so a machine cannot fill it.
  const verdict = verdictWithoutChange(row, clean) ?? (await askWorkflow(ctx, row, clean));
  if (verdict.kind === 'refused') throw new DroverError('refused', verdict.reason);
  return verdict.passed;
}

async function askWorkflow(ctx: Deps, row: InstanceRow, report: Report): Promise<Verdict> {
  let ruling = await ctx.instanceWorkflows.report(row.uuid, report);
  if (ruling === null) {
    await restoreWorkflow(ctx, row);
    ruling = await ctx.instanceWorkflows.report(row.uuid, report);
  }
  if (ruling === null) throw new DroverError('refused', `${row.label} has ended.`);
  // Only an answer shows that the workflow has kept the result of its local activity.
  await acknowledge(ctx.db, row.uuid, ruling.standing.revision);
  return ruling.verdict;
}

/** The workflow's half. Applying a report twice changes nothing the second time. */
export function applyReport(ctx: Deps, uuid: string, report: Report): Promise<Ruling> {
  return transact(ctx, async (tx) => {
    const row = await lockInstance(tx.db, uuid);
    const settings = await readSettings(tx.db);
    const unchanged = verdictWithoutChange(row, report);
    if (unchanged !== null)
      return { verdict: unchanged, standing: await readStatus(tx.db, row, settings, tx.clock.now()) };

    const took = formatDuration(Math.max(0, ctx.clock.nowMs() - Date.parse(row.state_since)) / 1000);
    if (report.step === 'drained') {
      const drained = await endDrain(tx, row, `drained in ${took}`);
      const verdict = { kind: 'accepted', passed: false } as const;
      return { verdict, standing: await readStatus(tx.db, drained, settings, tx.clock.now()) };
    }
    const move = moveFor(row, report, settings, took);
    if (report.step === 'bench-done') await recordBenchmark(tx, row, report.rate, move.to !== 'killed');
    const isSpared = move.to === 'killed' && isHeld(row, ctx.clock.nowMs()) && !isTrial(row);
    if (isSpared) await remark(tx, row, `${move.reason}, but it is held`);
    const after = isSpared ? row : await transition(tx, row, move);
    return {
      verdict: { kind: 'accepted', passed: move.to !== 'killed' },
      standing: await readStatus(tx.db, after, settings, tx.clock.now()),
    };
  });
}

function moveFor(
  row: InstanceRow,
  report: Exclude<Report, { step: 'drained' }>,
  settings: Settings,
  took: string,
): Move {
  switch (report.step) {
    case 'register':
      return { to: 'registered', reason: `booted in ${took}` };
    case 'param-done':
      return { to: 'params_done', reason: `downloaded the parameters in ${took}` };
    case 'bench-done': {
      const mark = instancePassMark(row, settings);
      const result = `benchmark ${rateIn(settings.unit, report.rate)}`;
      const markText = `${mark > (row.min_rate ?? settings.min_rate) ? 'the max_usd_per_proof mark' : 'min_rate'} ${formatRate(mark)}`;
      return report.rate >= mark - 1e-9
        ? { to: 'bench_done', reason: `${result} passes ${markText}` }
        : { to: 'killed', cause: 'bench_failed', reason: `${result} is below ${markText}` };
    }
    case 'running':
      if (row.state === 'resuming') return { to: 'running', reason: `back in production after ${took}` };
      return { to: 'running', reason: `in production at ${rateIn(settings.unit, row.bench_rate ?? 0)}` };
    case 'failed': {
      const cause = row.drain_cause ?? (row.state === 'params_done' ? 'bench_failed' : 'unhealthy');
      const reason = `the machine reported ${JSON.stringify(report.message)}`;
      return { to: 'killed', cause, reason, change: { blameless: report.blameless ?? false } };
    }
  }
}

/** A failed benchmark stays with its instance, which may yet be found blameless. The host's own record outlives that. */
async function recordBenchmark(tx: Transaction, row: InstanceRow, rate: number, passed: boolean): Promise<void> {
  await updateInstance(tx.db, row.uuid, { bench_rate: rate });
  if (!passed || rate === 0 || isTrial(row)) return;
  const { gpu_name, num_gpus, cpu_ram_gb } = row.offer;
  const measured_at = tx.clock.now();
  await saveHostRate(tx.db, { host: hostId(row.offer), gpu_name, num_gpus, cpu_ram_gb, bench_rate: rate, measured_at });
}

/** Remembers the id that a machine says it has, which helps to find it when its create got no answer. */
export async function noteClaimedId(ctx: Deps, row: InstanceRow, name: string): Promise<void> {
  const id = ctx.markets.named(row.market).machineIdIn(name);
  if (row.market_id === null && id !== null) await updateInstance(ctx.db, row.uuid, { claimed_market_id: id });
}
