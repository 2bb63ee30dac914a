import { arrivalBucketSeconds, type Demand } from '../demand/demand.js';
import { minuteMs } from '../time.js';
import type { Sample } from './page-data.js';

const rateBuckets = 3;

/** Tasks an hour over the last quarter of an hour, or null when that is unknown. */
export function arrivalRate(demand: Demand | undefined): number | null {
  if (demand === undefined || demand.stale || demand.arrivals.length === 0) return null;
  const recent = demand.arrivals.slice(-rateBuckets);
  return (recent.reduce((sum, count) => sum + count, 0) * 3600) / (recent.length * arrivalBucketSeconds);
}

const ownFigures = ['goal_proofs_hr', 'running_proofs_hr', 'projected_proofs_hr', 'dph', 'max_dph'] as const;

/** A steady fleet is sampled once a minute, and a changing one sooner, so that a step is drawn where it happened. */
export function isSampleDue(last: Sample | null, next: Sample): boolean {
  if (last === null) return true;
  const ageMs = Date.parse(next.at) - Date.parse(last.at);
  return ageMs >= minuteMs || ownFigures.some((name) => last[name] !== next[name]);
}
