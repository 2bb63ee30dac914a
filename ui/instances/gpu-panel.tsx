import type { ReactNode } from 'react';
import type { GpuReading } from '../../domain/health/gpus.js';
import { type Column, DataTable } from '../parts/data-table.js';
import { formatCount, shown } from '../parts/figures.js';
import { Panel } from '../parts/panel.js';
import { Ago } from '../parts/time.js';
import { heardAt, useHealth } from './health.js';

const gib = (mib: number | null): string => shown(mib, (value) => (value / 1024).toFixed(1));
const reading = (value: number | null, unit: string): string => shown(value, (known) => formatCount(known) + unit);

const columns: Column<GpuReading>[] = [
  { title: 'GPU', cell: (gpu) => gpu.index },
  { title: 'Load', kind: 'number', cell: (gpu) => reading(gpu.load_percent, '%') },
  { title: 'Memory', kind: 'number', cell: (gpu) => `${gib(gpu.memory_used_mib)} of ${gib(gpu.memory_total_mib)} GiB` },
  { title: 'Heat', kind: 'number', cell: (gpu) => reading(gpu.temperature_c, ' °C') },
  { title: 'Power', kind: 'number', cell: (gpu) => reading(gpu.power_w, ' W') },
];

/** What each GPU showed at the last heartbeat, if that had readings. */
export function GpuPanel({ uuid }: { uuid: string }): ReactNode {
  const health = useHealth(uuid);
  const [gpus, readAt] = [health.data?.gpus, heardAt(health)];
  if (gpus == null || readAt === null) return null;
  const note = (
    <>
      read <Ago at={readAt} />
    </>
  );
  return (
    <Panel title="GPUs" note={note} flush>
      <DataTable name="GPUs" rows={gpus} columns={columns} keyOf={(gpu) => gpu.index} empty="It finds no GPU." />
    </Panel>
  );
}
