import type { Offer } from '../../domain/market/offer.js';
import type { Prover } from './work-queue.js';

const gib = 2 ** 30;
const partitions = 10;
const srsBytes = 44 * gib;
const pceBytes = 26 * gib;
const synthesisBytes = 14 * gib;

function pipelineOf(prover: Prover, progress: number): Record<string, unknown> {
  const done = Math.floor(progress * partitions);
  const proofMs = 3_600_000 / prover.rate;
  const statesFromDone = ['gpu', 'synth_done', 'synthesizing', 'synthesizing'];
  return {
    job_id: `porep-${prover.completed + 1}`,
    proof_kind: 'porep-c2',
    started_secs_ago: (progress * proofMs) / 1000,
    total_partitions: partitions,
    partitions_done: done,
    partitions: Array.from({ length: partitions }, (_, index) => ({
      index,
      state: index < done ? 'done' : (statesFromDone[index - done] ?? 'pending'),
      synth_ms: index <= done + 1 ? Math.round(proofMs * 0.3) : null,
      gpu_ms: index < done ? Math.round(proofMs / partitions) : null,
    })),
  };
}

/** What cuzk's `GET /status` would say of this prover. */
export function cuzkStatus(offer: Offer, prover: Prover, nowMs: number): Record<string, unknown> {
  const { progress, completed } = prover;
  const pipeline = progress === null ? null : pipelineOf(prover, progress);
  const partition = Math.floor((progress ?? 0) * partitions);
  const synthesizing = pipeline ? Math.max(0, Math.min(2, partitions - partition - 2)) : 0;
  const inFlight = pipeline ? 1 : 0;
  const totalBytes = Math.round(offer.cpu_ram_gb * 0.9e9);
  const usedBytes = Math.min(totalBytes, srsBytes + pceBytes + (synthesizing + inFlight) * synthesisBytes);
  const allocation = { circuit_id: 'porep-32g', last_used_secs_ago: pipeline ? 0 : 20, evictable: !pipeline };
  return {
    uptime_secs: Math.round((nowMs - prover.sinceMs) / 1000),
    memory: { total_bytes: totalBytes, used_bytes: usedBytes, available_bytes: totalBytes - usedBytes },
    synthesis: { max_concurrent: 4, active: synthesizing },
    pipelines: pipeline ? [pipeline] : [],
    gpu_workers: Array.from({ length: offer.num_gpus }, (_, index) => {
      const isProving = pipeline !== null && partition % offer.num_gpus === index;
      return {
        worker_id: index,
        gpu_ordinal: index,
        state: isProving ? 'proving' : 'idle',
        current_job: isProving ? pipeline.job_id : null,
        current_partition: isProving ? partition : null,
        busy_secs: isProving ? ((((progress ?? 0) * partitions) % 1) * 3600) / prover.rate / partitions : null,
      };
    }),
    allocations: { srs: [{ ...allocation, bytes: srsBytes }], pce: [{ ...allocation, bytes: pceBytes }] },
    counters: {
      total_completed: completed,
      total_failed: 0,
      completed_by_kind: { 'porep-c2': completed },
      failed_by_kind: {},
      queue_depth: 0,
    },
    buffers: {
      synth_in_flight: synthesizing,
      provers_in_flight: inFlight,
      aux_in_flight: inFlight,
      shells_in_flight: 0,
      pending_handles: inFlight,
    },
  };
}
