import { condition, uuid4 } from '@temporalio/workflow';
import { nextRunMs, type Schedule, shifted } from '../../domain/agent/state.js';
import type { Wake } from '../../domain/agent/steps.js';
import type { Trigger } from '../../domain/agent/views.js';
import type { InboxItem } from '../agent-messages.js';
import { bookkeeping } from './activities.js';
import type { Inbox } from './inbox.js';
import type { AgentRules } from './rules.js';

export interface RunRequests {
  /** A run that waits for nothing. */
  urgent: 'start' | 'manual' | null;
  nudgedMs: number | null;
}

/** Decides when the next run begins. */
export class Scheduler {
  private schedule: Schedule | null = null;
  private settingsChanged = false;

  constructor(
    private readonly inbox: Inbox,
    readonly calls: RunRequests,
    private readonly rules: AgentRules,
  ) {}

  runNow(): void {
    this.calls.urgent = 'manual';
  }

  nudge(): void {
    this.calls.nudgedMs ??= Date.now();
  }

  /** `schedule` is counted from now. */
  set(schedule: Schedule): void {
    this.schedule = shifted(schedule, Date.now());
  }

  /** A change of settings may move the next run. */
  noteNews(batch: readonly InboxItem[]): void {
    if (batch.some(this.rules.changesSettings)) this.settingsChanged = true;
  }

  dueMs(): number | null {
    const news = [this.inbox.sinceMs(), this.calls.nudgedMs].filter((ms) => ms !== null);
    return this.schedule && nextRunMs(this.schedule, news.length === 0 ? null : Math.min(...news));
  }

  /** Sleeps until a run is due. Null when it is time to continue as new instead. */
  async nextWake(): Promise<Wake | null> {
    while (!this.rules.isHistoryLong()) {
      if (this.calls.urgent !== null) return this.wake(this.calls.urgent);
      const dueMs = this.dueMs();
      if (dueMs === null || this.settingsChanged) {
        this.settingsChanged = false;
        this.set(await bookkeeping('Read the schedule').readAgentSchedule());
      } else if (dueMs <= Date.now() || !(await this.disturbedBefore(dueMs))) {
        return this.wake(this.triggerAt(dueMs));
      }
    }
    return null;
  }

  private disturbedBefore(dueMs: number): Promise<boolean> {
    const isDisturbed = (): boolean =>
      this.calls.urgent !== null || this.settingsChanged || this.dueMs() !== dueMs || this.rules.isHistoryLong();
    const summary = this.triggerAt(dueMs) === 'timer' ? 'Until the next run' : 'Gathering news into one run';
    return condition(isDisturbed, Math.ceil(dueMs - Date.now()), { summary });
  }

  private triggerAt(dueMs: number): Trigger {
    if (dueMs === this.schedule?.timerMs) return 'timer';
    return this.inbox.sinceMs() === null ? 'nudge' : 'notification';
  }

  private wake(trigger: Trigger): Wake {
    this.calls.urgent = null;
    this.calls.nudgedMs = null;
    return { key: uuid4(), trigger };
  }
}
