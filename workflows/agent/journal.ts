import type { Wake } from '../../domain/agent/steps.js';

/** A run that is under way, with the results of the steps that it has finished. */
export interface UnfinishedRun extends Wake {
  results?: unknown[];
}

/**
 * Lets a run go on after a continue-as-new without taking its steps again. They could all be repeated safely, but a
 * run of more steps than one history holds would then never end.
 */
export class Journal {
  private next = 0;
  private readonly results: unknown[];

  constructor(private readonly run: UnfinishedRun) {
    this.results = run.results ?? [];
  }

  get wake(): Wake {
    return { key: this.run.key, trigger: this.run.trigger };
  }

  get unfinished(): UnfinishedRun {
    return { ...this.wake, results: this.results };
  }

  /**
   * Steps come one after another, and in the same order each time. It hands on the step's own promise: one more turn
   * of the event loop would reorder the activities in recorded histories.
   */
  take<T>(step: () => Promise<T>): Promise<T> {
    const index = this.next++;
    if (index < this.results.length) return Promise.resolve(this.results[index] as T);
    const result = step();
    result.then(
      (value) => this.results.push(value),
      () => {},
    );
    return result;
  }
}
