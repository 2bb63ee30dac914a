import type { WorkSample } from '../health/work.js';
import type { Demand } from './demand.js';
import type { Prover } from './workload.js';

/** A worker that takes from the fleet's queue, and that drover did not rent. */
export interface OutsideWorker {
  address: string;
  name: string | null;
  /** What it can do, as far as it has shown. Idle time does not lower it. */
  proofs_hr: number;
  /** That was measured while work waited for it, which outranks any estimate. */
  was_loaded: boolean;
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
  let { proofs_hr, was_loaded } = before;
  let stretch = plus(before.stretch, added);
  let loaded = isWaiting ? (before.loaded === null ? nothing : plus(before.loaded, added)) : null;
  const isTelling = ({ seconds, completed }: WorkSample): boolean =>
    seconds >= leastSeconds && (completed >= tasks.measured || seconds >= longestStretchSeconds);
  if (isTelling(stretch)) [proofs_hr, stretch] = [Math.max(proofs_hr, perHour(stretch)), nothing];
  if (loaded !== null && loaded.seconds >= leastSeconds) {
    const expected = (proofs_hr * loaded.seconds) / 3600;
    if (expected >= (loaded.completed === 0 ? tasks.stalled : tasks.measured)) {
      [proofs_hr, was_loaded, loaded, stretch] = [perHour(loaded), true, nothing, nothing];
    }
  }
  return { ...before, proofs_hr, was_loaded, stretch, loaded };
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
    const past = { proofs_hr: 0, was_loaded: false, stretch: nothing, loaded: null, ...before };
    const proofs_hr = past.was_loaded ? past.proofs_hr : Math.max(past.proofs_hr, estimatedRate ?? 0);
    const worker = { ...past, address, name, proofs_hr, takes_work: takesWork, missed: 0 };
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
  if (workers.some((each) => each.proofs_hr > 0 || each.was_loaded)) {
    const total = workers.filter(isAtWork).reduce((sum, each) => sum + each.proofs_hr, 0);
    return Math.max(0, total - fleet.unmatchedRate);
  }
  // No worker has been measured, but somebody keeps up with the queue, and it is not the fleet.
  const keepsUp = demand.running > 0 && demand.pending <= demand.running;
  return keepsUp && !fleet.hasRunLastHour ? (demand.completed_last_hour ?? 0) : 0;
}
