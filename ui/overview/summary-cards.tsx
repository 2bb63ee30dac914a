import type { ReactElement } from 'react';
import { formatDph, formatUsd, formatUsdEach, plural } from '../../domain/format.js';
import { states } from '../../domain/instance/lifecycle.js';
import { describeSet } from '../../domain/schedule/entry.js';
import { hourMs } from '../../domain/time.js';
import { arrivalRate } from '../../domain/views/chart-samples.js';
import { describeStopped } from '../../domain/views/prices.js';
import type { Overview } from '../../domain/views/replies.js';
import { useLive, useSettings } from '../data/queries.js';
import { client } from '../data/session.js';
import { useUnit } from '../data/unit.js';
import { useLiveInstances } from '../instances/instance-table.js';
import { stateLooks } from '../instances/state.js';
import { formatCents, formatCount, shown, unknown } from '../parts/figures.js';
import { Meter } from '../parts/meter.js';
import { Stat } from '../parts/stat.js';
import { Dot } from '../parts/tag.js';
import { formatSpan, In } from '../parts/time.js';
import { InlineSetting } from '../settings/inline-setting.js';
import { EarningsCards } from '../spend/earnings-cards.js';

interface CardProps {
  overview: Overview;
}

function Capacity({ overview }: CardProps): ReactElement {
  const { running_proofs_hr: running, goal_proofs_hr: goal, target_proofs_hr: target } = overview;
  const { perHour } = useUnit();
  const starting = Math.max(0, overview.projected_proofs_hr - running);
  return (
    <Stat name="Capacity" value={formatCount(running)} unit={`of ${formatCount(goal)} ${perHour}`}>
      <Meter
        limit={goal}
        parts={[
          { name: 'Running', value: running, tone: 'green' },
          { name: 'Starting', value: starting, tone: 'green', faint: true },
        ]}
      />
      <p>
        {starting >= 0.5 ? `${formatCount(starting)} more starting` : 'Nothing starting'}
        {overview.scaling === 'demand' && ' · follows demand'}
      </p>
      <InlineSetting
        name="Target"
        setting="target_proofs_hr"
        value={target}
        text={`${target.toLocaleString('en-US')} ${perHour}`}
      />
      {overview.next_change && (
        <p>
          Next: {describeSet(overview.next_change.set)} <In at={overview.next_change.at} />
        </p>
      )}
    </Stat>
  );
}

function Spend({ overview: { dph, max_dph, spent_24h_usd, max_usd_per_day } }: CardProps): ReactElement {
  const isOver = dph > max_dph + 1e-9;
  return (
    <Stat name="Spend" value={formatUsd(dph)} unit={`of ${formatDph(max_dph)}`} tone={isOver ? 'red' : undefined}>
      <Meter limit={max_dph} parts={[{ name: 'Spend', value: dph, tone: isOver ? 'red' : 'blue' }]} />
      <p>
        {formatCents(spent_24h_usd)} {max_usd_per_day !== null && `of ${formatCents(max_usd_per_day)} `}in 24 h
      </p>
      <InlineSetting name="Budget" setting="max_dph" value={max_dph} text={formatDph(max_dph)} />
    </Stat>
  );
}

function CostPerProof({ overview: { usd_per_proof, instances } }: CardProps): ReactElement {
  const limit = useSettings().data?.max_usd_per_proof;
  const { one, many } = useUnit();
  const hasIdle = states.some((state) => state !== 'running' && (instances[state] ?? 0) > 0);
  return (
    <Stat name={`Cost per ${one}`} value={shown(usd_per_proof, formatUsdEach)}>
      <p>
        {usd_per_proof === null ? 'No machine is running' : `${formatCents(usd_per_proof * 1000)} per 1,000 ${many}`}
      </p>
      {usd_per_proof !== null && hasIdle && <p>Includes idle machines</p>}
      {limit != null && <p>At most {formatUsdEach(limit)} a machine</p>}
    </Stat>
  );
}

function DemandCard(): ReactElement {
  const { data: demand, error } = useLive(['demand'], ['status'], client.demand, { everyMs: 10_000 });
  if (demand?.source == null) {
    return (
      <Stat name="Demand" value={unknown}>
        <p>{demand ? 'No source. Set a DEMAND_ variable or CURIO_DB_URL.' : error?.message}</p>
      </Stat>
    );
  }
  const pending = `${formatCount(demand.pending)}${demand.saturated ? '+' : ''}`;
  return (
    <Stat name="Demand" value={pending} unit="waiting" tone={demand.stale ? 'orange' : undefined}>
      <p>{formatCount(demand.running)} in progress</p>
      {demand.stale ? (
        <p className="toned" data-tone="orange" title={demand.error}>
          Stale: the source is not answering
        </p>
      ) : (
        <p>{shown(arrivalRate(demand), formatCount)} arriving an hour</p>
      )}
      {demand.warnings?.map((warning) => (
        <p key={warning} className="clamped" title={warning}>
          {warning}
        </p>
      ))}
    </Stat>
  );
}

function Runway({ overview: { markets = [], runway_hours } }: CardProps): ReactElement {
  const minimumSeconds = useSettings().data?.min_runway ?? 0;
  const isShort = runway_hours !== null && runway_hours * 3600 < minimumSeconds;
  const value = shown(runway_hours, (hours) => formatSpan(hours * hourMs));
  return (
    <Stat name="Credit runway" value={value} tone={isShort ? 'red' : undefined}>
      {markets.length === 0 && <p>No market is in use</p>}
      {markets.map(({ name, title, credit_usd, runway_hours: hours }) => (
        <p key={name}>
          {credit_usd === null ? `The ${title} credit is not known` : `${formatCents(credit_usd)} of ${title} credit`}
          {markets.length > 1 && hours !== null && `, for ${formatSpan(hours * hourMs)}`}
        </p>
      ))}
    </Stat>
  );
}

function InstanceCounts({ overview: { instances, stopped = [] } }: CardProps): ReactElement {
  const gpus = useLiveInstances().data?.reduce((sum, each) => sum + each.offer.num_gpus, 0);
  const parts = states
    .map((state) => ({ ...stateLooks[state], value: instances[state] ?? 0 }))
    .filter(({ value }) => value > 0);
  const total = parts.reduce((sum, part) => sum + part.value, 0);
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
      {stopped.length > 0 && <p>Stopped: {describeStopped(stopped)}</p>}
    </Stat>
  );
}

export function SummaryCards({ overview }: CardProps): ReactElement {
  const { earnings } = overview;
  return (
    <>
      <div className="stats summary">
        <Capacity overview={overview} />
        <Spend overview={overview} />
        <InstanceCounts overview={overview} />
        <DemandCard />
        <CostPerProof overview={overview} />
        <Runway overview={overview} />
      </div>
      {earnings && (
        <EarningsCards
          when=" today"
          figures={earnings.today}
          yesterday={earnings.yesterday}
          price={earnings.revenue_per_proof}
        />
      )}
    </>
  );
}
