import type { InstanceRow } from '../../adapters/postgres/instances.js';
import type { Demand } from '../../domain/demand/demand.js';
import type { Vitals } from '../../domain/health/vitals.js';
import type { WorkSample } from '../../domain/health/work.js';
import { isLeaving } from '../../domain/instance/lifecycle.js';
import { sumOf } from '../../domain/planner/statistics.js';
import type { Overview, WorkOverview } from '../../domain/views/replies.js';

export type Machine = { instance: InstanceRow; vitals: Vitals };

function workOf(machines: readonly Machine[], demand: Demand): WorkOverview {
  const fromQueue = (figure: number | undefined): number | null =>
    demand.read_at === undefined ? null : (figure ?? null);
  const counted = machines.filter(({ vitals }) => vitals.counted_by !== null);
  const observed = machines
    .map(({ instance }) => instance)
    .filter((each) => each.state === 'running' && each.observed_rate !== null);
  return {
    waiting: fromQueue(demand.pending),
    running: fromQueue(demand.running),
    stale: demand.stale,
    completed_last_hour: fromQueue(demand.completed_last_hour),
    failed_last_hour: fromQueue(demand.failed_last_hour),
    outside_proofs_hr: fromQueue(demand.outside_proofs_hr),
    completed: counted.length === 0 ? null : sumOf(counted, ({ vitals }) => vitals.proofs_completed),
    failed: counted.length === 0 ? null : sumOf(counted, ({ vitals }) => vitals.proofs_failed),
    observed:
      observed.length === 0
        ? null
        : {
            machines: observed.length,
            proofs_hr: sumOf(observed, (each) => each.observed_rate ?? 0),
            bench_proofs_hr: sumOf(observed, (each) => each.bench_rate ?? 0),
          },
  };
}

/** The overview's part about work. `machines` are those that have not been killed. */
export function workOverview(
  machines: readonly Machine[],
  demand: Demand,
  recent: WorkSample | null,
): Required<Pick<Overview, 'work' | 'suspects' | 'images'>> {
  const images = new Map<string | null, number>();
  for (const { instance } of machines) images.set(instance.spec.image, (images.get(instance.spec.image) ?? 0) + 1);
  return {
    work: { ...workOf(machines, demand), recent },
    suspects: machines.flatMap(({ instance: { label, state, symptom } }) =>
      symptom === null || isLeaving(state) ? [] : { label, why: symptom.text },
    ),
    images: [...images].map(([image, count]) => ({ image, machines: count })),
  };
}
