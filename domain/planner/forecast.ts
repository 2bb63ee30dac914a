import { arrivalBucketSeconds, type Demand } from '../demand.js';
import { clamp } from './statistics.js';

export const bucketHours = arrivalBucketSeconds / 3600;
const hour = Math.round(1 / bucketHours);
const day = 24 * hour;

/** Tasks an hour between two buckets, counted from now: `(-12, 0)` is the last hour. */
type RateBetween = (from: number, to: number) => number;

export interface Forecast {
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

/** The buckets since the rate last jumped, up to an hour's worth, or more when tasks come in batches. */
function steadyBuckets(rateBetween: RateBetween, length: number, dispersion: number): number {
  const longest = Math.min(length, Math.round(hour * clamp(dispersion / 10, 1, 4)));
  let [window, strongest] = [longest, 3.5];
  for (let recent = 2; recent < longest; recent++) {
    const earlier = Math.min(length - recent, longest);
    const variance = (dispersion * rateBetween(-recent - earlier, 0) * (1 / recent + 1 / earlier)) / bucketHours;
    const jump = Math.abs(rateBetween(-recent, 0) - rateBetween(-recent - earlier, -recent)) / Math.sqrt(variance + 1);
    if (jump > strongest) [window, strongest] = [recent, jump];
  }
  return window;
}

/** The mean rate of earlier days between two times of day. Null when the history does not reach back a day. */
function usualRate(rateBetween: RateBetween, length: number, from: number, to: number): number | null {
  let [sum, days] = [0, 0];
  for (let back = day; to - back > -length; back += day, days++) sum += rateBetween(from - back, to - back);
  return days === 0 ? null : sum / days;
}

/** From 0 to 1: how well earlier days foretold the changes of the last three. */
function trustInPattern(rateBetween: RateBetween, length: number): number {
  let [agreement, size] = [0, 0];
  for (let end = 0; end > -3 * day; end -= hour) {
    const before = usualRate(rateBetween, length, end - 3 * hour, end - 2 * hour);
    if (before === null) break;
    const foretold = (usualRate(rateBetween, length, end - hour, end) ?? 0) - before;
    agreement += foretold * (rateBetween(end - hour, end) - rateBetween(end - 3 * hour, end - 2 * hour));
    size += foretold ** 2;
  }
  return size === 0 ? 0 : clamp((agreement / size - 0.35) / 0.35, 0, 1);
}

/** Tasks an hour gained each hour. It takes two changes the same way, so that a step is not taken for a slope. */
function trendOf(rateBetween: RateBetween, length: number): number {
  const block = Math.min(8, Math.floor(length / 3));
  if (block < 3) return 0;
  const late = rateBetween(-block, 0) - rateBetween(-2 * block, -block);
  const early = rateBetween(-2 * block, -block) - rateBetween(-3 * block, -2 * block);
  return late * early <= 0 ? 0 : (Math.sign(late) * Math.min(Math.abs(late), Math.abs(early))) / (block * bucketHours);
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

/** The present rate, moved by the daily pattern as far as that has held and by the trend otherwise. */
export function forecastOf({ arrivals, upcoming = [], completed_last_hour = 0 }: Demand): Forecast {
  const { length } = arrivals;
  const rateBetween = rateReader(arrivals);
  const window = steadyBuckets(rateBetween, length, burstiness(arrivals));
  const level = length === 0 ? completed_last_hour : rateBetween(-window, 0);
  const trust = trustInPattern(rateBetween, length);
  const usualNow = usualRate(rateBetween, length, -window, 0) ?? 0;
  const trend = trendOf(rateBetween, length);
  return {
    rateAt(hours) {
      const at = Math.round(hours * hour);
      const pattern = (usualRate(rateBetween, length, at - hour / 2, at + hour / 2) ?? 0) - usualNow;
      const drift = trend * Math.min(1.5, hours + (window * bucketHours) / 2);
      const known = upcoming.slice(Math.max(0, at - hour / 2), Math.max(hour, at + hour / 2));
      const knownRate = known.reduce((sum, tasks) => sum + tasks, 0);
      return Math.max(knownRate, level + trust * pattern + (1 - trust) * drift);
    },
    rateBeforeDip(restartHours) {
      const wait = patience(pastDips(rateBetween, length), restartHours * hour);
      const before = rateBetween(-wait - hour / 2, 1 - wait);
      return level < 0.6 * before ? before : 0;
    },
  };
}
