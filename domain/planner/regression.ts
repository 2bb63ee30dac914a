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

const reweightings = 2;
const degreesOfFreedom = 3;

/**
 * Gaussian-process regression with mean zero. The noise has heavy tails (Student's t, by reweighting), so that one
 * wild sample says little about its neighbours while several that agree are believed.
 */
export function regress<Point>(
  samples: readonly { point: Point; value: number; noiseVariance: number }[],
  covariance: (a: Point, b: Point) => number,
): (point: Point) => Belief {
  const covariancesWith = (point: Point, count: number): Float64Array => {
    const row = new Float64Array(count);
    for (let index = 0; index < count; index++) row[index] = covariance(point, samples[index]?.point as Point);
    return row;
  };
  const covariances = samples.map(({ point }, index) => covariancesWith(point, index + 1));
  const values = new Float64Array(samples.map(({ value }) => value));
  const usualNoises = new Float64Array(samples.map(({ noiseVariance }) => noiseVariance));
  let noises = usualNoises;
  let lower = cholesky(covariances, noises);
  for (let round = 0; round < reweightings; round++) {
    const weights = solveBackward(lower, solveForward(lower, values.slice()));
    noises = noises.map((noise, index) => {
      const noiseVariance = usualNoises[index] as number;
      const residual = noise * (weights[index] as number);
      return Math.max(noiseVariance, (degreesOfFreedom * noiseVariance + 2 * residual ** 2) / (degreesOfFreedom + 1));
    });
    lower = cholesky(covariances, noises);
  }
  const whitened = solveForward(lower, values);
  return (point) => {
    const reach = solveForward(lower, covariancesWith(point, samples.length));
    return {
      mean: dot(reach, whitened, samples.length),
      variance: Math.max(0, covariance(point, point) - dot(reach, reach, samples.length)),
    };
  };
}
