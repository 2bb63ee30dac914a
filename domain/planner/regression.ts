import { clamp } from './statistics.js';

export interface Belief {
  mean: number;
  variance: number;
}

/** The lower triangles of symmetric matrices, row by row. */
type Triangle = Float64Array[];

function dot(a: Float64Array, b: Float64Array, length: number): number {
  let sum = 0;
  for (let index = 0; index < length; index++) sum += (a[index] as number) * (b[index] as number);
  return sum;
}

/** Solves `lower · x = values` in place. The values before `first` are zero. */
function solveForward(lower: Triangle, values: Float64Array, first = 0): Float64Array {
  for (let index = first; index < lower.length; index++) {
    const row = lower[index] as Float64Array;
    values[index] = ((values[index] as number) - dot(row, values, index)) / (row[index] as number);
  }
  return values;
}

/** Solves `lowerᵀ · x = values` in place. */
function solveBackward(lower: Triangle, values: Float64Array): Float64Array {
  for (let index = lower.length - 1; index >= 0; index--) {
    const row = lower[index] as Float64Array;
    const solved = (values[index] as number) / (row[index] as number);
    values[index] = solved;
    for (let column = 0; column < index; column++) {
      values[column] = (values[column] as number) - solved * (row[column] as number);
    }
  }
  return values;
}

function cholesky(covariances: Triangle, noises: Float64Array): Triangle {
  const lower: Triangle = [];
  for (const [index, covariance] of covariances.entries()) {
    const row = solveForward(lower, covariance.slice());
    row[index] = Math.sqrt((row[index] as number) + (noises[index] as number) - dot(row, row, index));
    lower.push(row);
  }
  return lower;
}

/** The diagonal of the inverse of `lower · lowerᵀ`. */
function precisionsOf(lower: Triangle): Float64Array {
  const column = new Float64Array(lower.length);
  return column.map((_, index) => {
    solveForward(lower, column.fill(0).fill(1, index, index + 1), index);
    return dot(column, column, column.length);
  });
}

/** The share of hosts that are broken, and how far below its kind such a host lies. */
const broken = { share: 0.1, mean: -1.1, variance: 0.2 };

const density = (value: number, variance: number): number =>
  Math.exp(-(value ** 2) / variance / 2) / Math.sqrt(variance);

/** The odds that a sample comes from a broken host, given its distance from what the others predict. */
function brokenOdds(residual: number, variance: number): number {
  const below = clamp(residual, broken.mean, 0);
  const odds = density(below - broken.mean, variance + broken.variance) / density(below, variance);
  return Math.min(100, (odds * broken.share) / (1 - broken.share));
}

const reweightings = 2;
const imaginedSamples = 5;
/** In variances. A wilder residual says nothing more about the usual scatter. */
const wildestResidual = 4;

/**
 * Gaussian-process regression with mean zero. A sample far below what the others predict counts for little, since hosts
 * break and none is much faster than its hardware. Several that agree are believed. `noiseScale` is the scatter that was
 * seen, over that which was stated.
 */
export function regress<Point>(
  samples: readonly { point: Point; value: number; noiseVariance: number }[],
  covariance: (a: Point, b: Point) => number,
): { beliefAt(point: Point): Belief; noiseScale: number } {
  const covariancesWith = (point: Point, count: number): Float64Array => {
    const row = new Float64Array(count);
    for (let index = 0; index < count; index++) row[index] = covariance(point, samples[index]?.point as Point);
    return row;
  };
  const covariances = samples.map(({ point }, index) => covariancesWith(point, index + 1));
  const values = new Float64Array(samples.map(({ value }) => value));
  const usualNoises = new Float64Array(samples.map(({ noiseVariance }) => noiseVariance));
  let noises = usualNoises;
  let noiseScale = 1;
  let lower = cholesky(covariances, noises);
  for (let round = 0; round < reweightings; round++) {
    const weights = solveBackward(lower, solveForward(lower, values.slice()));
    const precisions = precisionsOf(lower);
    let [seen, expected] = [imaginedSamples, imaginedSamples];
    const doubts = noises.map((noise, index) => {
      const [precision, usualNoise] = [precisions[index] as number, noiseScale * (usualNoises[index] as number)];
      const [residual, variance] = [(weights[index] as number) / precision, 1 / precision - noise + usualNoise];
      const odds = brokenOdds(residual, variance);
      const weight = usualNoise / variance / (1 + odds);
      seen += weight * noiseScale * Math.min(residual ** 2 / variance, wildestResidual);
      expected += weight;
      return odds * 1.5 * broken.variance;
    });
    noiseScale = seen / expected;
    noises = usualNoises.map((noise, index) => noiseScale * noise + (doubts[index] as number));
    lower = cholesky(covariances, noises);
  }
  const whitened = solveForward(lower, values);
  const beliefAt = (point: Point): Belief => {
    const reach = solveForward(lower, covariancesWith(point, samples.length));
    return {
      mean: dot(reach, whitened, samples.length),
      variance: Math.max(0, covariance(point, point) - dot(reach, reach, samples.length)),
    };
  };
  return { beliefAt, noiseScale };
}
