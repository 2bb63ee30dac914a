import type { Demand } from '../../domain/demand/demand.js';
import { ticksPerHour, type Workload, weekTicks } from './scenario.js';

/** Tasks are served in their order of arrival, and wait for as long as it takes. */
export class TaskQueue {
  /** The tasks still waiting, by the tick in which they arrived. */
  private readonly waiting: number[] = [];
  private readonly seen: number[];
  private oldest = 0;
  private pending = 0;
  private onTime = 0;
  private arrived = 0;

  constructor(private readonly workload: Workload) {
    this.seen = [...workload.history];
  }

  get demand(): Demand {
    const pending = Math.ceil(this.pending - 1e-6) || 0;
    return { source: 'backtest', stale: false, pending, running: 0, arrivals: this.seen.slice(-weekTicks) };
  }

  /** The share of tasks done within an hour. Those whose hour is not yet up are left out. */
  get service(): number {
    const undecided = this.waiting.slice(-ticksPerHour).reduce((sum, tasks) => sum + tasks, 0);
    return this.arrived - undecided <= 0 ? 1 : this.onTime / (this.arrived - undecided);
  }

  /** Takes in the next tick's arrivals and returns how many tasks `proofs` got done. */
  serve(proofs: number): number {
    const tick = this.waiting.length;
    const arrivals = this.workload.arrivals[tick] ?? 0;
    this.waiting.push(arrivals);
    this.seen.push(arrivals);
    this.arrived += arrivals;
    let left = proofs;
    while (this.oldest <= tick && left > 0) {
      const waiting = this.waiting[this.oldest] ?? 0;
      const done = Math.min(waiting, left);
      left -= done;
      if (tick - this.oldest < ticksPerHour) this.onTime += done;
      this.waiting[this.oldest] = waiting - done;
      if (done === waiting) this.oldest++;
    }
    this.pending += arrivals - (proofs - left);
    return proofs - left;
  }
}
