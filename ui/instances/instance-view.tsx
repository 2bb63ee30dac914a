import { Button } from '@mantine/core';
import { ExternalLink } from 'lucide-react';
import type { ReactElement } from 'react';
import { formatDph, formatRate, formatUsdEach } from '../../domain/format.js';
import { describeGpus, priceOf } from '../../domain/market/offer.js';
import { describePrice } from '../../domain/views/prices.js';
import type { InstanceView as Instance } from '../../domain/views/replies.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { useUnit } from '../data/unit.js';
import { Boundary } from '../parts/boundary.js';
import { formatCents, shown } from '../parts/figures.js';
import { Loaded } from '../parts/loaded.js';
import { Failure, Notice } from '../parts/notice.js';
import { View } from '../parts/panel.js';
import { Stat, Warning } from '../parts/stat.js';
import { Ago, In } from '../parts/time.js';
import { ActionButtons } from './actions.js';
import { CuzkPanel } from './cuzk-panel.js';
import { GpuPanel } from './gpu-panel.js';
import { HardwarePanel } from './hardware-panel.js';
import { HealthPanel } from './health-panel.js';
import { shortLabel } from './instance-table.js';
import { LogsPanel } from './logs-panel.js';
import { hasFailedBenchmark, rateOf } from './rate.js';
import { lookOf, StateTags, TimeLeft, useIsHeld } from './state.js';
import { TimelinePanel } from './timeline-panel.js';

function Figures({ instance }: { instance: Instance }): ReactElement {
  const { state, state_since, deadline_at, held_until, observed_rate, bench_rate, quoted_dph } = instance;
  const { one, perHour } = useUnit();
  const [isHeld, hasFailed] = [useIsHeld(instance), hasFailedBenchmark(instance)];
  const rate = hasFailed && bench_rate === null ? 'failed' : shown(rateOf(instance), formatRate);
  const passed = bench_rate === null ? 'No benchmark' : `Benchmark ${formatRate(bench_rate)}`;
  const benchmark = hasFailed ? 'The benchmark failed' : passed;
  return (
    <div className="stats">
      <Stat name="Stage" value={lookOf(instance).name}>
        <p>
          {state === 'killed' ? 'Killed' : 'Began'} <Ago at={state_since} />
          {deadline_at && (
            <>
              , <TimeLeft since={state_since} deadline={deadline_at} />
            </>
          )}
        </p>
        {state === 'parked' && instance.unpark_refused_at && (
          <p>
            A start was refused <Ago at={instance.unpark_refused_at} />
          </p>
        )}
        {held_until && isHeld && (
          <p>
            The hold ends <In at={held_until} />
          </p>
        )}
      </Stat>
      <Stat name="Rate" value={rate} unit={rateOf(instance) !== null && perHour} tone={hasFailed ? 'red' : undefined}>
        <p>
          {benchmark}, pass mark {formatRate(instance.min_rate)}
        </p>
        {observed_rate != null && <p>As measured while work waited</p>}
        {isHeld && <Warning>Held, and not counted as capacity</Warning>}
      </Stat>
      <Stat name={`Cost per ${one}`} value={shown(instance.usd_per_proof, formatUsdEach)}>
        <p>
          {describePrice(instance)}
          {formatDph(quoted_dph) !== formatDph(priceOf(instance)) && `, quoted at ${formatDph(quoted_dph)}`}
        </p>
      </Stat>
      <Stat name="Spent" value={formatCents(instance.cost_usd)}>
        <p>
          Launched <Ago at={instance.launched_at} /> by {instance.launched_by}
        </p>
        {!!instance.booked_download_usd && (
          <p>With an estimated {formatCents(instance.booked_download_usd)} for its download</p>
        )}
      </Stat>
    </div>
  );
}

function Details({ instance }: { instance: Instance }): ReactElement {
  const note = (
    <span className="tagged">
      {describeGpus(instance.offer)} <StateTags instance={instance} />
    </span>
  );
  const controls = (
    <>
      {instance.workflow_url && (
        <Button
          component="a"
          href={instance.workflow_url}
          target="_blank"
          rel="noreferrer"
          rightSection={<ExternalLink size={13} />}
        >
          Temporal history
        </Button>
      )}
      <ActionButtons instance={instance} />
    </>
  );
  const reason = instance.kill_reason ?? instance.drain_reason;
  return (
    <View title={shortLabel(instance)} note={note} controls={controls}>
      {reason && (
        <Notice tone="gray" title={instance.state === 'killed' ? 'Killed:' : 'Draining:'}>
          {reason}
        </Notice>
      )}
      <Figures instance={instance} />
      <div className="columns wide-first">
        <div className="stack">
          <HealthPanel instance={instance} />
          <GpuPanel uuid={instance.uuid} />
          <LogsPanel uuid={instance.uuid} />
          <Boundary>
            <CuzkPanel uuid={instance.uuid} />
          </Boundary>
        </div>
        <div className="stack">
          <TimelinePanel instance={instance} />
          <HardwarePanel instance={instance} />
        </div>
      </div>
    </View>
  );
}

/** `name` is a uuid, a label or a market's id. */
export function InstanceView({ name }: { name: string }): ReactElement {
  const query = useLive(['instance', name], ['instances', 'settings'], () => client.instance(name), {
    everyMs: 10_000,
  });
  if (query.data === undefined && query.error) {
    return (
      <View title="Instance">
        <Failure error={query.error} />
      </View>
    );
  }
  return <Loaded query={query}>{(instance) => <Details instance={instance} />}</Loaded>;
}
