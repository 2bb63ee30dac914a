import type { Command } from 'commander';
import { formatDuration } from '../../domain/format.js';
import { describeGpu } from '../../domain/health/gpus.js';
import type { InstanceHealth } from '../../domain/health/vitals.js';
import { rateIn, unitWords } from '../../domain/unit.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption } from '../client/output.js';
import { fields } from '../client/table.js';
import { printInUnit } from '../client/unit.js';

export function register(program: Command): void {
  clientCommand(program, 'health', "show a machine's heartbeat, hardware, download, tasks and symptoms")
    .argument('<instance>', 'a label, a market id or a uuid')
    .action(async (instance: string, options: JsonOption) =>
      printInUnit(options, await connect().health(instance), describe),
    );
}

function describe(health: InstanceHealth, unit: string): string {
  const { heartbeat_age_s, hardware, gpus, download, bench_rate, observed_rate, proofs, cuzk } = health;
  return fields([
    [health.label, `${health.state}, ${health.verdict}`],
    ['Findings', health.findings.join('; ') || null],
    ['Market', health.vast_status],
    ['Heartbeat', heartbeat_age_s === null ? 'none yet' : `${formatDuration(heartbeat_age_s)} ago`],
    ['Hardware', hardware && `${hardware.verdict}: ${hardware.detail}`],
    ...(gpus ?? []).map((gpu): [string, string] => [`GPU ${gpu.index}`, describeGpu(gpu)]),
    ['Download', download && `${download.gb} of ${download.of_gb} GB at ${download.mbps ?? '?'} Mbit/s`],
    ['Benchmark', bench_rate !== null && rateIn(unit, bench_rate)],
    ['Observed', observed_rate !== null && rateIn(unit, observed_rate)],
    [
      unitWords(unit).Many,
      proofs &&
        `${proofs.completed} completed and ${proofs.failed} failed, ${health.prover === null ? 'by its own count' : `as ${health.prover}`}`,
    ],
    ['cuzk', cuzk && `${cuzk.gpus_proving} of ${cuzk.gpus} workers proving, ${cuzk.queue_depth ?? '?'} queued`],
    ['Last line', health.recent_logs.at(-1)?.text],
  ]);
}
