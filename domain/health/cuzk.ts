import type { CuzkSummary } from './vitals.js';

function member(value: unknown, ...path: string[]): unknown {
  const step = (inside: unknown, key: string): unknown =>
    typeof inside === 'object' && inside !== null ? Reflect.get(inside, key) : undefined;
  return path.reduce(step, value);
}

/** Only numbers get through, because the host writes the status. Null for one that is not cuzk's. */
export function summariseCuzk(status: unknown, ageSeconds: number): CuzkSummary | null {
  const workers = member(status, 'gpu_workers');
  if (!Array.isArray(workers)) return null;
  const number = (section: string, key: string, unit = 1): number | null => {
    const value = member(status, section, key);
    return typeof value === 'number' ? Math.round(value / unit) : null;
  };
  return {
    age_s: Math.round(ageSeconds),
    completed: number('counters', 'total_completed'),
    failed: number('counters', 'total_failed'),
    queue_depth: number('counters', 'queue_depth'),
    gpus: workers.length,
    gpus_proving: workers.filter((worker) => member(worker, 'state') === 'proving').length,
    memory_used_gb: number('memory', 'used_bytes', 1e9),
    memory_total_gb: number('memory', 'total_bytes', 1e9),
  };
}
