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

/** Solves `lower · x = values` in place. */
function solveForward(lower: Triangle, values: Float64Array): Float64Array {
  for (let index = 0; index < lower.length; index++) {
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

const imaginedSamples = 5;
/** In variances. A wilder residual shows a broken sample, not the usual scatter. */
const wildestResidual = 4;

/** How the scatter of the samples compares with their stated noise. It is held near 1 while they are few. */
function noiseScaleOf(lower: Triangle, weights: Float64Array, noises: Float64Array): number {
  let [seen, expected] = [imaginedSamples, imaginedSamples];
  const column = new Float64Array(noises.length);
  for (const [index, noise] of noises.entries()) {
    solveForward(lower, column.fill(0).fill(1, index, index + 1));
    const freedom = noise * dot(column, column, column.length);
    seen += Math.min(noise * (weights[index] as number) ** 2, wildestResidual * freedom);
    expected += freedom;
  }
  return seen / expected;
}

const reweightings = 2;
const degreesOfFreedom = 3;

/**
 * Gaussian-process regression with mean zero. The noise has heavy tails (Student's t, by reweighting), so that one
 * wild sample says little about its neighbours while several that agree are believed.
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
    if (round === 0) noiseScale = noiseScaleOf(lower, weights, noises);
    noises = noises.map((noise, index) => {
      const noiseVariance = noiseScale * (usualNoises[index] as number);
      const residual = noise * (weights[index] as number);
      return Math.max(noiseVariance, (degreesOfFreedom * noiseVariance + 2 * residual ** 2) / (degreesOfFreedom + 1));
    });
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
