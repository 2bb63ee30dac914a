import type { ReactElement } from 'react';
import type { Overview } from '../../domain/views/replies.js';
import { CostPerTask, Margin, Runway, Spend } from './money-cards.js';
import { Capacity, Demand, InstanceCounts, WorkDone } from './work-cards.js';

/** The work, and then the money. A card shows only while what it tells of is in use. */
export function SummaryCards({ overview }: { overview: Overview }): ReactElement {
  const { work, earnings, scaling } = overview;
  const hasDemand = scaling === 'demand' || work?.stale || work?.waiting != null;
  return (
    <div className="stats summary">
      <Capacity overview={overview} />
      {work?.recent && <WorkDone overview={overview} recent={work.recent} />}
      {hasDemand && <Demand />}
      <InstanceCounts overview={overview} />
      <Spend overview={overview} />
      <CostPerTask overview={overview} />
      {earnings && <Margin earnings={earnings} />}
      <Runway overview={overview} />
    </div>
  );
}
