import type { WorkSample } from '../health/work.js';
import { arrivalRate } from '../views/chart-samples.js';
import type { Demand } from './demand.js';
import type { Prover } from './workload.js';

/** A worker that takes from the fleet's queue, and that drover did not rent. */
export interface OutsideWorker {
  address: string;
  name: string | null;
  /** What it can do, as far as it has shown. Idle time does not lower it. */
  proofs_hr: number;
  /** `loaded` was measured while work waited for it, which outranks any estimate. Null until it is measured. */
  basis: 'estimate' | 'loaded' | null;
  takes_work: boolean;
  /** The readings in a row that have left it out. */
  missed: number;
  /** The stretch that is being measured, and its part since work last began to wait. */
  stretch: WorkSample;
  loaded: WorkSample | null;
}

const mostWorkers = 1000;
/** One reply that leaves a worker out does not show that it is gone. */
const mostMissed = 2;
/** The tasks that make a measurement, and those that a worker must miss to count as stalled. */
const tasks = { measured: 12, stalled: 4 };
const longestStretchSeconds = 3600;

const nothing: WorkSample = { seconds: 0, completed: 0 };
const perHour = ({ completed, seconds }: WorkSample): number => (completed * 3600) / seconds;
const plus = (a: WorkSample, b: WorkSample): WorkSample => ({
  seconds: a.seconds + b.seconds,
  completed: a.completed + b.completed,
});

function measure(before: OutsideWorker, added: WorkSample, isWaiting: boolean, leastSeconds: number): OutsideWorker {
  let { proofs_hr, basis } = before;
  let stretch = plus(before.stretch, added);
  let loaded = isWaiting ? (before.loaded === null ? nothing : plus(before.loaded, added)) : null;
  const isTelling = ({ seconds, completed }: WorkSample): boolean =>
    seconds >= leastSeconds && (completed >= tasks.measured || seconds >= longestStretchSeconds);
  if (isTelling(stretch))
    [proofs_hr, basis, stretch] = [Math.max(proofs_hr, perHour(stretch)), basis ?? 'estimate', nothing];
  if (loaded !== null && loaded.seconds >= leastSeconds) {
    const expected = (proofs_hr * loaded.seconds) / 3600;
    if (expected >= (loaded.completed === 0 ? tasks.stalled : tasks.measured)) {
      [proofs_hr, basis, loaded, stretch] = [perHour(loaded), 'loaded', nothing, nothing];
    }
  }
  return { ...before, proofs_hr, basis, stretch, loaded };
}

/** Follows the provers that are not the fleet's. `seconds` is the time since the last reading, or null after a break. */
export function followOutside(
  known: readonly OutsideWorker[],
  provers: readonly Prover[],
  seconds: number | null,
  leastSeconds: number,
): OutsideWorker[] {
  const unlisted = new Map(known.map((worker) => [worker.address, worker]));
  const listed = provers.map(({ address, name, completed, hasWorkWaiting, takesWork, estimatedRate }) => {
    const before = unlisted.get(address);
    unlisted.delete(address);
    const past = { proofs_hr: 0, basis: null, stretch: nothing, loaded: null, ...before };
    const proofs_hr = past.basis === 'loaded' ? past.proofs_hr : Math.max(past.proofs_hr, estimatedRate ?? 0);
    const basis = past.basis ?? (estimatedRate === null ? null : 'estimate');
    const worker = { ...past, address, name, proofs_hr, basis, takes_work: takesWork, missed: 0 };
    // A first count holds all that the worker has ever done.
    return before?.missed === 0 && seconds !== null && takesWork
      ? measure(worker, { seconds, completed }, hasWorkWaiting, leastSeconds)
      : { ...worker, stretch: nothing, loaded: null };
  });
  const remembered = [...unlisted.values()].filter(({ proofs_hr }) => proofs_hr > 0);
  return [...listed, ...remembered.map((worker) => ({ ...worker, missed: worker.missed + 1 }))]
    .sort((a, b) => Number(isAtWork(b)) - Number(isAtWork(a)))
    .slice(0, mostWorkers);
}

export const isAtWork = ({ takes_work, missed, proofs_hr }: OutsideWorker): boolean =>
  takes_work && missed <= mostMissed && proofs_hr > 0;

export interface FleetShare {
  /** The capacity of running machines that match no prover, and so may be among the outside workers. */
  unmatchedRate: number;
  hasRunLastHour: boolean;
}

export function outsideCapacity(workers: readonly OutsideWorker[], demand: Demand, fleet: FleetShare): number {
  const measured = workers.filter(isAtWork).reduce((sum, each) => sum + each.proofs_hr, 0) - fleet.unmatchedRate;
  const isMeasuring = workers.some((each) => each.takes_work && each.missed === 0 && each.basis === null);
  const keepsUp = demand.running > 0 && demand.pending <= demand.running && !fleet.hasRunLastHour;
  if (!keepsUp || (workers.length > 0 && !isMeasuring)) return Math.max(0, measured);
  // Somebody keeps up with the queue, and it is not the fleet.
  const arrivals = isMeasuring ? arrivalRate(demand) : null;
  return Math.max(measured, demand.completed_last_hour ?? arrivals ?? 0);
}
