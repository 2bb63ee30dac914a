import { z } from 'zod';
import { oneLine } from '../format.js';
import { isUuid } from '../market/label.js';

export const savedFleetFormat = 'drover-import/1';
export const savedFleetLimitKb = 8192;

const text = z
  .string()
  .nullish()
  .transform((value) => oneLine(value ?? ''));

/** vast-manager writes 0 for what it does not know. */
const amount = z
  .number()
  .max(Number.MAX_SAFE_INTEGER)
  .nullish()
  .transform((value) => (value != null && value > 0 ? value : null));

const id = amount.refine((value) => value === null || Number.isInteger(value), 'must be a whole number');

/** RFC 3339, or SQLite's form without a zone, which is UTC. */
const time = text.transform((value) => {
  const ms = Date.parse(value.replace(/^(\d{4}-\d\d-\d\d)[ T]([\d:.]+)$/, '$1T$2Z'));
  return ms > 0 && ms < Date.UTC(9999, 0) ? new Date(ms).toISOString() : null;
});

const listOf = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .max(20_000)
    .nullable()
    .transform((items) => items ?? []);

const savedInstance = z.object({
  uuid: text.transform((uuid) => uuid.toLowerCase()).refine((uuid) => uuid === '' || isUuid(uuid), 'must be a uuid'),
  label: text,
  state: z.enum(['loading', 'registered', 'params_done', 'bench_done', 'running', 'killed']),
  runner_id: id.refine((value) => value === null || value <= 1e12, 'must be at most 1000000000000'),
  vast_id: id,
  dph_total: amount,
  min_rate: amount,
  bench_rate: amount,
  registered_at: time,
  param_done_at: time,
  bench_done_at: time,
});

/** What `drover import --save` keeps of vast-manager's answers, under vast-manager's names. */
export const savedFleet = z.object({
  format: z.literal(savedFleetFormat, { error: 'must show a file of "drover import --save"' }),
  saved_at: time,
  instances: listOf(savedInstance),
  bad_hosts: listOf(z.object({ machine_id: z.coerce.string(), reason: text, added_at: time })),
  host_perf: listOf(
    z.object({
      machine_id: id,
      gpu_name: text,
      num_gpus: id.refine((value) => value === null || value <= 1024, 'must be at most 1024'),
      bench_rate: amount,
      cpu_ram_mb: amount,
      measured_at: time,
    }),
  ),
});

export type SavedFleet = z.infer<typeof savedFleet>;
export type SavedInstance = z.infer<typeof savedInstance>;
