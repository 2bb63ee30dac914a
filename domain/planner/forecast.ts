import { arrivalBucketSeconds, type Demand } from '../demand/demand.js';
import { levelOf } from './level.js';
import { clamp } from './statistics.js';

export const bucketHours = arrivalBucketSeconds / 3600;
const hour = Math.round(1 / bucketHours);
const day = 24 * hour;
const recentBuckets = 3 * hour;
const longestTrendBuckets = 1.5 * hour;

/** Tasks an hour between two buckets, counted from now: `(-12, 0)` is the last hour. */
type RateBetween = (from: number, to: number) => number;

export interface Forecast {
  /** Earlier days explain most of how arrivals vary. */
  hasPattern: boolean;
  /** Tasks an hour, so many hours from now. */
  rateAt(hours: number): number;
  /** The rate before a drop that may yet prove shorter than `restartHours`. Zero when there is none to wait out. */
  rateBeforeDip(restartHours: number): number;
}

function rateReader(arrivals: readonly number[]): RateBetween {
  const totals = new Float64Array(arrivals.length + 1);
  for (let index = 0; index < arrivals.length; index++) {
    totals[index + 1] = (totals[index] as number) + (arrivals[index] as number);
  }
  return (from, to) => {
    const [first, last] = [Math.max(0, arrivals.length + from), Math.max(0, arrivals.length + Math.min(0, to))];
    return last > first ? ((totals[last] as number) - (totals[first] as number)) / (last - first) / bucketHours : 0;
  };
}

/** The variance of a bucket over its mean: 1 for tasks that come one by one, more for batches. */
function burstiness(arrivals: readonly number[]): number {
  let [squares, total] = [0, 0];
  for (let index = Math.max(1, arrivals.length - 2 * day); index < arrivals.length - 2; index++) {
    squares += ((arrivals[index] as number) - (arrivals[index - 1] as number)) ** 2 / 2;
    total += arrivals[index] as number;
  }
  return Math.max(1, squares / Math.max(1, total));
}

/** The mean rate of earlier days between two times of day. Null when the history does not reach back a day. */
function usualRate(rateBetween: RateBetween, length: number, from: number, to: number): number | null {
  let [sum, days] = [0, 0];
  for (let back = day; to - back > -length; back += day, days++) sum += rateBetween(from - back, to - back);
  return days === 0 ? null : sum / days;
}

/** From 0 to 1, by how much of the last three days' variation the earlier days explain. */
function trustInPattern(rateBetween: RateBetween, length: number): number {
  const mean = rateBetween(-4 * day, 0);
  let [hours, missed, variation] = [0, 0, 0];
  for (let end = 0; end > -3 * day; end -= hour, hours++) {
    const usual = usualRate(rateBetween, length, end - hour, end);
    if (usual === null) break;
    missed += (rateBetween(end - hour, end) - usual) ** 2;
    variation += (rateBetween(end - hour, end) - mean) ** 2;
  }
  if (variation === 0) return 0;
  return clamp((0.7 - missed / variation) / 0.3, 0, 1) * Math.min(1, hours / 6);
}

/** The lengths, in buckets, of the past spells in which arrivals stayed below a third of what they had been. */
function pastDips(rateBetween: RateBetween, length: number): number[] {
  const dips: number[] = [];
  for (let start = hour - length; start < -2; start++) {
    const before = rateBetween(start - hour, start);
    if (before < 3 / bucketHours || rateBetween(start, start + 2) > before / 6) continue;
    let end = start + 2;
    while (end < 0 && rateBetween(end, end + 2) < before / 3) end++;
    if (end < 0) dips.push(end - start);
    start = end;
  }
  return dips;
}

/**
 * How many buckets to sit out a drop. Without a record, waiting as long as a restart is worth never costs more than
 * twice the best choice. With one, the wait is that which would have cost least.
 */
function patience(dips: readonly number[], restartBuckets: number): number {
  const imagined = [restartBuckets / 2, restartBuckets];
  const costOf = (wait: number, lengths: readonly number[]): number =>
    lengths.reduce((sum, length) => sum + (length <= wait ? length : wait + restartBuckets), 0);
  const waits = [restartBuckets, restartBuckets / 2, Math.min(3, restartBuckets)];
  const costs = waits.map((wait) => costOf(wait, dips) + costOf(wait, imagined) / 2);
  return Math.round(waits[costs.indexOf(Math.min(...costs))] ?? restartBuckets);
}

/** The daily pattern, as far as that has held, plus the level and the trend of what the pattern leaves unexplained. */
export function forecastOf({ arrivals, upcoming = [], completed_last_hour = 0 }: Demand): Forecast {
  const { length } = arrivals;
  const rateBetween = rateReader(arrivals);
  const trust = trustInPattern(rateBetween, length);
  const patternAt = (bucket: number): number =>
    trust === 0 ? 0 : trust * (usualRate(rateBetween, length, bucket - hour / 3, bucket + 1 + hour / 3) ?? 0);
  const recent = arrivals.slice(-recentBuckets);
  const level = levelOf(
    recent.map((tasks, at) => tasks - patternAt(at - recent.length) * bucketHours),
    burstiness(arrivals) * Math.max(1, rateBetween(-recentBuckets, 0) * bucketHours, rateBetween(-3, 0) * bucketHours),
  );
  return {
    hasPattern: trust > 0.5,
    rateAt(hours) {
      const at = Math.round(hours * hour);
      const unexplained = (level.count + level.slope * Math.min(at, longestTrendBuckets)) / bucketHours;
      const known = upcoming.slice(Math.max(0, at - hour / 2), Math.max(hour, at + hour / 2));
      const knownRate = known.reduce((sum, tasks) => sum + tasks, 0);
      return Math.max(knownRate, length === 0 ? completed_last_hour : patternAt(at) + unexplained);
    },
    rateBeforeDip(restartHours) {
      const before = rateBetween(-level.length - hour, -level.length);
      if (level.length === recent.length || rateBetween(-level.length, 0) >= before) return 0;
      return level.length < patience(pastDips(rateBetween, length), restartHours * hour) ? before : 0;
    },
  };
}
