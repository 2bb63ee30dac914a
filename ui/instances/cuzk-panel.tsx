import type { ReactElement, ReactNode } from 'react';
import { formatDuration } from '../../domain/format.js';
import { answeredAt, useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { currentUnit } from '../data/unit.js';
import { formatCount, shown } from '../parts/figures.js';
import { Loaded } from '../parts/loaded.js';
import { Meter } from '../parts/meter.js';
import { Facts, Panel } from '../parts/panel.js';
import { Dot, type Tone } from '../parts/tag.js';
import { Ago, formatSpan } from '../parts/time.js';
import { type CuzkStatus, readCuzkStatus } from './cuzk-status.js';
import { useHealth } from './health.js';

const partitionTones = new Map<string, Tone>([
  ['pending', 'gray'],
  ['synthesizing', 'blue'],
  ['synth_done', 'purple'],
  ['gpu', 'orange'],
  ['done', 'green'],
  ['failed', 'red'],
]);

const count = (value: number | null): string => shown(value, formatCount);
const gib = (bytes: number | null): string => `${shown(bytes, (value) => formatCount(value / 2 ** 30))} GiB`;
const took = (ms: number | null): string => shown(ms, (value) => formatDuration(value / 1000));

function Pipeline({ job }: { job: CuzkStatus['pipelines'][number] }): ReactElement {
  return (
    <li>
      <p className="prose">
        <strong>{job.job_id}</strong>{' '}
        <span className="muted">
          {job.proof_kind} · {count(job.partitions_done)} of {count(job.total_partitions)} partitions ·{' '}
          {shown(job.started_secs_ago, formatDuration)}
        </span>
      </p>
      <div className="partitions">
        {job.partitions.map(({ index, state, synth_ms, gpu_ms }) => {
          const text = `Partition ${count(index)}: ${state}, synthesis ${took(synth_ms)}, GPU ${took(gpu_ms)}`;
          return (
            <span
              key={index}
              role="img"
              aria-label={text}
              title={text}
              data-tone={partitionTones.get(state) ?? 'gray'}
            />
          );
        })}
      </div>
    </li>
  );
}

function factsOf({
  uptime_secs,
  memory,
  synthesis,
  counters,
  gpu_workers,
  allocations,
  buffers,
}: CuzkStatus): Record<string, ReactNode> {
  const held = Object.entries(allocations).flatMap(([kind, each]) =>
    each.map(
      ({ circuit_id, bytes, evictable }) =>
        `${kind.toUpperCase()} ${circuit_id}, ${gib(bytes)}${evictable ? ', evictable' : ''}`,
    ),
  );
  const workers = gpu_workers.map(
    ({ gpu_ordinal, state, current_job, current_partition }) =>
      `GPU ${gpu_ordinal}: ${state}${current_job && ` ${current_job}, partition ${current_partition}`}`,
  );
  return {
    Uptime: shown(uptime_secs, (seconds) => formatSpan(seconds * 1000)),
    Memory: (
      <>
        {gib(memory.used_bytes)} of {gib(memory.total_bytes)}
        <Meter
          limit={memory.total_bytes ?? 0}
          parts={[{ name: 'Used', value: memory.used_bytes ?? 0, tone: 'blue' }]}
        />
      </>
    ),
    Synthesis: `${count(synthesis.active)} of ${count(synthesis.max_concurrent)} slots`,
    [currentUnit().Many]:
      `${count(counters.total_completed)} completed, ${count(counters.total_failed)} failed, ${count(counters.queue_depth)} queued`,
    Workers: workers.join('\n'),
    Allocations: held.join('\n'),
    Buffers: Object.entries(buffers)
      .map(([name, value]) => `${count(value)} ${name.replace('_in_flight', '').replace('_', ' ')}`)
      .join(', '),
  };
}

function Status({ uuid }: { uuid: string }): ReactElement {
  const ask = async (): Promise<CuzkStatus> => readCuzkStatus(await client.cuzkStatus(uuid));
  return (
    <Loaded query={useLive(['cuzk', uuid], [], ask, { everyMs: 1500 })}>
      {(status) => (
        <>
          <Facts facts={factsOf(status)} />
          {status.pipelines.length > 0 && (
            <>
              <ul className="stack">
                {status.pipelines.map((job) => (
                  <Pipeline key={job.job_id} job={job} />
                ))}
              </ul>
              <ul className="legend">
                {[...partitionTones].map(([state, tone]) => (
                  <li key={state}>
                    <Dot tone={tone} /> {state}
                  </li>
                ))}
              </ul>
            </>
          )}
        </>
      )}
    </Loaded>
  );
}

/** Only for a machine that has sent one. */
export function CuzkPanel({ uuid }: { uuid: string }): ReactNode {
  const health = useHealth(uuid);
  if (health.data?.cuzk == null) return null;
  const note = (
    <>
      sent <Ago at={answeredAt(health, health.data.cuzk.age_s)} />
    </>
  );
  return (
    <Panel title="cuzk" note={note}>
      <Status uuid={uuid} />
    </Panel>
  );
}
