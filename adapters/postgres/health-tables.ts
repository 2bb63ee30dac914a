import type { ColumnType, Generated } from 'kysely';
import type { Vitals } from '../../domain/health/vitals.js';

export const jsonColumns = [
  'download',
  'work',
  'hardware',
  'gpus',
  'gpu_loss',
  'attempts',
  'own_counts',
  'own_counts_booked',
] as const;
export type JsonColumn = (typeof jsonColumns)[number];

/** Every column has a default, and JSON is written as text. */
type VitalsTable = { uuid: string } & {
  [K in keyof Vitals]: K extends JsonColumn
    ? ColumnType<Vitals[K], string | undefined, string>
    : ColumnType<Vitals[K], Vitals[K] | undefined>;
};

export interface HealthTables {
  vitals: VitalsTable;
  /** The JSON that came with a machine's last heartbeat, such as cuzk's status. */
  worker_statuses: { uuid: string; at: string; status: string };
  log_heads: { uuid: string; last_seq: number; kept_bytes: Generated<number> };
  log_lines: { uuid: string; seq: number; at: string; src: string; text: string };
}
