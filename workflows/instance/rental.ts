import { condition } from '@temporalio/workflow';
import { type State, type TimedState, timers } from '../../domain/instance/lifecycle.js';
import type { InstanceResult } from '../../domain/instance/report.js';
import { hourMs } from '../../domain/time.js';
import { summarize } from '../history.js';
import type { InstanceInput } from '../messages.js';
import { step } from './activities.js';
import type { KnownStatus } from './status.js';

/** A running instance reads its row this often, which keeps the cost in its status current. */
const servingMs = 6 * hourMs;

const orderSteps = {
  stop: 'stop the machine, and see that it has stopped',
  start: 'ask the market to start the machine',
};

/** The steps of a rental. Each waits for the instance's row to leave a state, whoever moves it. */
export class Rental {
  constructor(
    private readonly input: InstanceInput,
    private readonly status: KnownStatus,
  ) {}

  get isKilled(): boolean {
    return this.isIn('killed');
  }

  /** Ends with a machine, or with the certainty that there is none. */
  async rent(): Promise<void> {
    const { uuid, isLaunch } = this.input;
    if (!isLaunch) await this.read('Read how far the rental has come');
    while (this.status.current?.rental !== 'settled') {
      await this.status.refresh(() =>
        this.status.current?.rental === 'unclear'
          ? step('Rent: the create got no clear answer, so look for its label').findMachine(uuid)
          : step('Rent: send the create').sendCreate(uuid),
      );
    }
  }

  /**
   * Waits for the row to leave a state, and stops or starts the machine if the row says so. A timer that fires kills the
   * instance, unless there is reason to wait longer.
   */
  async waitOrTimeOut(stage: TimedState): Promise<void> {
    const { awaited, timeout } = timers[stage];
    while (this.isIn(stage)) {
      const { deadlineMs, order } = this.status.current ?? {};
      if (order !== undefined) {
        await this.status.refresh(() => step(`${stage}: ${orderSteps[order]}`).switchPower(this.input.uuid));
        continue;
      }
      const hasChanged = (): boolean =>
        !this.isIn(stage) || this.status.current?.deadlineMs !== deadlineMs || this.status.current?.order !== undefined;
      const summary = summarize(`${stage}: wait for ${awaited}, within ${timeout}`);
      if (!(await condition(hasChanged, Math.max(1, (deadlineMs ?? 0) - Date.now()), { summary })))
        await this.timeOut(stage);
    }
  }

  async serve(): Promise<void> {
    while (this.isIn('running')) {
      const hasEnded = await condition(() => !this.isIn('running'), servingMs, { summary: 'running: serve' });
      if (!hasEnded) await this.read('running: read the cost so far');
    }
  }

  /** A create may still be in flight. The row says so, and destroying then waits for its outcome. */
  async destroy(): Promise<InstanceResult> {
    const { kill_cause, kill_reason } = this.status.current ?? {};
    const retry = { initialInterval: '500ms', backoffCoefficient: 1.5, maximumInterval: '30s' } as const;
    const { destroyMachine } = step(`Destroy (${kill_cause}): ${kill_reason}`, { retry });
    const ended = await this.status.refresh(() => destroyMachine(this.input.uuid));
    return {
      label: ended.label,
      kill_cause: ended.kill_cause,
      kill_reason: ended.kill_reason,
      cost_usd: ended.cost_usd,
    };
  }

  private async timeOut(stage: TimedState): Promise<void> {
    const { uuid } = this.input;
    const { timeout } = timers[stage];
    const { overdue, standing } = await this.status.learn(
      () => step(`${stage}: ${timeout} has passed. Is there reason to wait?`).reviewTimeout(uuid),
      (review) => review.standing,
    );
    if (!overdue) return;
    const order = { by: 'timer', revision: standing.revision } as const;
    await this.status.refresh(() =>
      step(`${stage === 'draining' ? 'End the drain' : 'Kill'}: ${timeout} has passed`).killInstance(uuid, order),
    );
  }

  private read(summary: string): Promise<unknown> {
    return this.status.refresh(() => step(summary).readInstance(this.input.uuid));
  }

  private isIn(state: State): boolean {
    return this.status.current?.state === state;
  }
}
