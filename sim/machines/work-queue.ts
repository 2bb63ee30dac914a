import { arrivalBucketSeconds } from '../../domain/demand/demand.js';
import { hourMs, minuteMs } from '../../domain/time.js';

export interface Prover {
  label: string;
  rate: number;
  sinceMs: number;
  /** How much of its current proof is done, from 0 to 1. Null while idle. */
  progress: number | null;
  completed: number;
}

export interface Wave {
  meanPerHour: number;
  /** At most `meanPerHour`. */
  swingPerHour: number;
  periodMs: number;
}

export interface QueueReport {
  pending: number;
  running: number;
  arrivals: number[];
  machines: { name: string; completed: number }[];
}

const defaultWave: Wave = { meanPerHour: 300, swingPerHour: 260, periodMs: 8 * minuteMs };
const stepMs = 1000;
const bucketMs = arrivalBucketSeconds * 1000;
const reportedBuckets = 12;
/** Beyond this the oldest tasks expire, so that a fleet can catch up after any pause. */
const mostPending = 60;

/** Proofs that arrive in a wave, and the running machines that work them off. It moves only when it is looked at. */
export class WorkQueue {
  private readonly provers = new Set<Prover>();
  private pending = 0;
  private atMs: number;

  constructor(
    private readonly openedAtMs: number,
    private wave: Wave = defaultWave,
  ) {
    this.atMs = openedAtMs;
  }

  /** The reported arrivals follow the new wave too, as if it had always been so. */
  setWave(wave: Wave, nowMs: number): void {
    this.advance(nowMs);
    this.wave = wave;
  }

  join(label: string, rate: number, nowMs: number): Prover {
    this.advance(nowMs);
    const prover = { label, rate, sinceMs: nowMs, progress: null, completed: 0 };
    this.provers.add(prover);
    return prover;
  }

  /** Leaves a machine this share of its rate, as a host that throttles it would. */
  slowDown(label: string, share: number, nowMs: number): void {
    this.advance(nowMs);
    for (const prover of this.provers) if (prover.label === label) prover.rate *= share;
  }

  /** An unfinished proof goes back into the queue. */
  leave(prover: Prover, nowMs: number): void {
    this.advance(nowMs);
    if (this.provers.delete(prover) && prover.progress !== null) this.pending += 1;
  }

  advance(nowMs: number): void {
    this.atMs = Math.max(this.atMs, nowMs - hourMs);
    for (; this.atMs + stepMs <= nowMs; this.atMs += stepMs) {
      this.pending = Math.min(mostPending, this.pending + this.arrivalsBetween(this.atMs, this.atMs + stepMs));
      for (const prover of this.provers) this.work(prover);
    }
  }

  report(nowMs: number): QueueReport {
    this.advance(nowMs);
    return {
      pending: this.pending,
      running: [...this.provers].filter((prover) => prover.progress !== null).length,
      arrivals: Array.from({ length: reportedBuckets }, (_, index) => {
        const fromMs = nowMs - (reportedBuckets - index) * bucketMs;
        return this.arrivalsBetween(fromMs, fromMs + bucketMs);
      }),
      machines: [...this.provers].map(({ label, completed }) => ({ name: label, completed })),
    };
  }

  private work(prover: Prover): void {
    if (prover.progress === null && this.pending > 0) {
      this.pending -= 1;
      prover.progress = 0;
    }
    if (prover.progress === null) return;
    prover.progress += (prover.rate * stepMs) / hourMs;
    if (prover.progress < 1) return;
    prover.completed += 1;
    prover.progress = null;
  }

  private arrivalsBetween(fromMs: number, toMs: number): number {
    const { meanPerHour, swingPerHour, periodMs } = this.wave;
    const radiansPerMs = (2 * Math.PI) / periodMs;
    // The integral of mean + swing × sin, so that no arrival is lost to rounding.
    const arrivedBy = (atMs: number): number => {
      const ms = atMs - this.openedAtMs;
      return Math.floor((meanPerHour * ms - (swingPerHour * Math.cos(radiansPerMs * ms)) / radiansPerMs) / hourMs);
    };
    return arrivedBy(toMs) - arrivedBy(fromMs);
  }
}
