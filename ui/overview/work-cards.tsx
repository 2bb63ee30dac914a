import type { ReactElement } from 'react';
import { plural } from '../../domain/format.js';
import { isStarting, states } from '../../domain/instance/lifecycle.js';
import type { ScheduledSettings } from '../../domain/schedule/entry.js';
import { arrivalRate } from '../../domain/views/chart-samples.js';
import { describeStopped } from '../../domain/views/prices.js';
import type { Overview, WorkOverview } from '../../domain/views/replies.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { useUnit } from '../data/unit.js';
import { useLiveInstances } from '../instances/live.js';
import { stateLooks } from '../instances/state.js';
import { formatCount, formatPace, shown, unknown } from '../parts/figures.js';
import { Meter } from '../parts/meter.js';
import { Stat, Warning } from '../parts/stat.js';
import { Dot } from '../parts/tag.js';
import { formatSpan, In } from '../parts/time.js';
import { InlineSetting } from '../settings/inline-setting.js';

interface CardProps {
  overview: Overview;
}

const describeScheduled = ({ target_proofs_hr: target, min_proofs_hr: least, scaling }: ScheduledSettings): string =>
  [
    target !== undefined && `target ${formatPace(target)}`,
    least !== undefined && `at least ${formatPace(least)}`,
    scaling && (scaling === 'demand' ? 'follow demand' : 'hold the target'),
  ]
    .filter(Boolean)
    .join(', ');

export function Capacity({ overview }: CardProps): ReactElement {
  const { running_proofs_hr: running, goal_proofs_hr: goal, target_proofs_hr: target, held, next_change } = overview;
  const { perHour } = useUnit();
  const starting = Math.max(0, overview.projected_proofs_hr - running);
  const isAnyStarting = states.some((state) => isStarting(state) && overview.instances[state]);
  const notes = [
    starting >= 0.05 ? `${formatPace(starting)} more starting` : !isAnyStarting && 'Nothing starting',
    overview.scaling === 'demand' && 'follows demand',
  ];
  return (
    <Stat name="Capacity" value={formatPace(running)} unit={`of ${formatPace(goal)} ${perHour}`}>
      <Meter
        limit={goal}
        parts={[
          { name: 'Running', value: running, tone: 'green' },
          { name: 'Starting', value: starting, tone: 'green', faint: true },
        ]}
      />
      <p>{notes.filter(Boolean).join(' · ')}</p>
      {held && <Warning>{plural(held.machines, 'machine')} held, and not counted</Warning>}
      {next_change && (
        <p>
          Next: {describeScheduled(next_change.set)}, <In at={next_change.at} />
        </p>
      )}
      <InlineSetting
        name="Target"
        setting="target_proofs_hr"
        value={target}
        text={`${target.toLocaleString('en-US')} ${perHour}`}
      />
    </Stat>
  );
}

/** Its bar is drawn to the scale of the capacity's. */
export function WorkDone({
  overview,
  recent,
}: CardProps & { recent: NonNullable<WorkOverview['recent']> }): ReactElement {
  const { work, goal_proofs_hr, projected_proofs_hr } = overview;
  const { perHour } = useUnit();
  const uncounted = useLiveInstances().data?.filter((each) => each.state === 'running' && each.proofs_failed === null);
  const rate = (recent.completed * 3600) / recent.seconds;
  return (
    <Stat name="Work done" value={formatPace(rate)} unit={perHour}>
      <Meter
        limit={Math.max(goal_proofs_hr, projected_proofs_hr)}
        parts={[{ name: 'Done', value: rate, tone: 'green' }]}
      />
      <p>
        {formatCount(recent.completed)} completed in {formatSpan(recent.seconds * 1000)}
      </p>
      {work?.observed && (
        <p>
          While work waits, {formatPace(work.observed.proofs_hr)} on {plural(work.observed.machines, 'machine')}{' '}
          benchmarked at {formatPace(work.observed.bench_proofs_hr)}
        </p>
      )}
      {!!work?.failed && <p>{formatCount(work.failed)} failed since the machines started</p>}
      {!!uncounted?.length && <p>Without {plural(uncounted.length, 'machine')} that nothing counts yet</p>}
      {work?.stale && <Warning>Until the source last answered</Warning>}
    </Stat>
  );
}

export function Demand(): ReactElement {
  const { data: demand, error } = useLive(['demand'], ['status'], client.demand, { everyMs: 10_000 });
  const { perHour } = useUnit();
  if (demand?.read_at === undefined) {
    const why =
      demand?.source === null ? 'No source. Set a DEMAND_ variable or CURIO_DB_URL.' : 'The source has not answered';
    return (
      <Stat name="Demand" value={unknown}>
        <p title={demand?.error}>{demand ? why : error?.message}</p>
      </Stat>
    );
  }
  const { outside_proofs_hr: outside, outside_workers: workers = [] } = demand;
  const pending = `${formatCount(demand.pending)}${demand.saturated ? '+' : ''}`;
  const arriving = `${demand.arrivals_estimate ? 'About ' : ''}${shown(arrivalRate(demand), formatPace)}`;
  return (
    <Stat name="Demand" value={pending} unit="waiting" tone={demand.stale ? 'orange' : undefined}>
      <p>{formatCount(demand.running)} in progress</p>
      {demand.stale && <Warning title={demand.error}>Stale: the source is not answering</Warning>}
      {arrivalRate(demand) !== null && <p>{arriving} arriving an hour</p>}
      {!!outside && (
        <p title={workers.map(({ name, proofs_hr }) => `${name}: ${formatPace(proofs_hr)}`).join('\n')}>
          Your own workers can do {formatPace(outside)} {perHour}
        </p>
      )}
      {demand.warnings?.map((warning) => (
        <p key={warning} className="clamped" title={warning}>
          {warning}
        </p>
      ))}
    </Stat>
  );
}

export function InstanceCounts({ overview: { instances, stopped = [], held } }: CardProps): ReactElement {
  const live = useLiveInstances().data ?? [];
  const gpus = live.reduce((sum, each) => sum + each.offer.num_gpus, 0);
  const bids = live.filter((each) => each.bid_dph != null).length;
  const parts = states
    .map((state) => ({ ...stateLooks[state], value: instances[state] ?? 0 }))
    .filter(({ value }) => value > 0);
  const total = parts.reduce((sum, part) => sum + part.value, 0);
  const among = [bids > 0 && plural(bids, 'bid'), held && `${held.machines} held`].filter(Boolean);
  return (
    <Stat name="Instances" value={formatCount(total)} unit={gpus ? `with ${plural(gpus, 'GPU')}` : null}>
      <Meter parts={parts} />
      <ul className="legend">
        {parts.map(({ name, tone, value }) => (
          <li key={name}>
            <Dot tone={tone} /> {value} {name}
          </li>
        ))}
      </ul>
      {among.length > 0 && <p>Among them {among.join(' and ')}</p>}
      {stopped.length > 0 && <p>Stopped: {describeStopped(stopped)}</p>}
    </Stat>
  );
}
