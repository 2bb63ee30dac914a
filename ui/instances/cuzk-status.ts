import { z } from 'zod';

// A stranger's machine sent this, so any part may be missing, of another type or far too long.

const longestList = 64;
const figure = z.number().nullable().catch(null);
const word = z
  .union([z.string(), z.number()])
  .transform((value) => String(value).slice(0, 80))
  .catch('');

function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null && !Array.isArray(value);
  return z.preprocess((value) => (isObject(value) ? value : {}), z.object(shape));
}

function list<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value.slice(0, longestList) : []), z.array(section(shape)));
}

const allocations = list({ circuit_id: word, bytes: figure, evictable: z.boolean().catch(false) });

const status = section({
  uptime_secs: figure,
  memory: section({ total_bytes: figure, used_bytes: figure }),
  synthesis: section({ max_concurrent: figure, active: figure }),
  pipelines: list({
    job_id: word,
    proof_kind: word,
    started_secs_ago: figure,
    total_partitions: figure,
    partitions_done: figure,
    partitions: list({ index: figure, state: word, synth_ms: figure, gpu_ms: figure }),
  }),
  gpu_workers: list({ worker_id: word, gpu_ordinal: word, state: word, current_job: word, current_partition: word }),
  allocations: section({ srs: allocations, pce: allocations }),
  counters: section({ total_completed: figure, total_failed: figure, queue_depth: figure }),
  buffers: section({
    synth_in_flight: figure,
    provers_in_flight: figure,
    aux_in_flight: figure,
    shells_in_flight: figure,
    pending_handles: figure,
  }),
});

export type CuzkStatus = z.output<typeof status>;

/** Never throws: what cannot be read is null or empty. */
export const readCuzkStatus = (sent: unknown): CuzkStatus => status.parse(sent);
