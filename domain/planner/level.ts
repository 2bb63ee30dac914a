/** The present level of a series of counts, and how it got there. */
export interface Level {
  /** At the end of the series. */
  count: number;
  /** Gained with each further bucket. */
  slope: number;
  /** The buckets since the last jump, or all of them. */
  length: number;
}

/** In standard deviations of the noise: what it takes to believe in a jump, and in a slope. */
const jumpSigmas = 4.2;
const slopeSigmas = 2.5;
const shortestLevel = 2;
const shortestSlope = 8;

/**
 * Explains the counts as a constant, a straight line or a jump, whichever fits best for its complexity. After a jump
 * only what follows it counts, so that a step is neither averaged away nor taken for a slope.
 */
export function levelOf(counts: readonly number[], noiseVariance: number): Level {
  const { length } = counts;
  const mean = counts.reduce((sum, count) => sum + count, 0) / Math.max(1, length);
  const middle = (length - 1) / 2;
  const squares = (length * (length ** 2 - 1)) / 12;
  const slope =
    length < shortestSlope ? 0 : counts.reduce((sum, count, at) => sum + (at - middle) * count, 0) / squares;
  const lineGain = (slope ** 2 * squares) / noiseVariance;

  let [jumpAt, jumpGain, excess] = [0, 0, 0];
  for (let at = 1; at <= length - shortestLevel; at++) {
    excess += (counts[at - 1] as number) - mean;
    const gain = (excess ** 2 * length) / (at * (length - at)) / noiseVariance;
    if (gain > jumpGain) [jumpAt, jumpGain] = [at, gain];
  }
  if (jumpGain - jumpSigmas ** 2 > Math.max(0, lineGain - slopeSigmas ** 2)) {
    return levelOf(counts.slice(jumpAt), noiseVariance);
  }
  const believed = lineGain > slopeSigmas ** 2 ? slope * (1 - slopeSigmas ** 2 / lineGain) : 0;
  return { count: mean + (believed * length) / 2, slope: believed, length };
}
