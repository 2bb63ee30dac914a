import {
  allHandlersFinished,
  CancellationScope,
  condition,
  setDefaultSignalHandler,
  setHandler,
} from '@temporalio/workflow';
import { formatRate } from '../../domain/format.js';
import {
  cancelledReason,
  type InstanceNews,
  isReport,
  killReasonIn,
  type Report,
  type Ruling,
} from '../../domain/instance/report.js';
import { continueAsNew, isHistoryLong } from '../history.js';
import type { instance } from '../instance.js';
import { type InstanceInput, instanceStatusQuery, killSignal, reportUpdate, wakeSignal } from '../messages.js';
import { quickStep, step } from './activities.js';
import type { KnownStatus } from './status.js';

/** The row is the truth, so a `wake` of any shape leads to a read. Its input only names that read in the history. */
function describeNews(news: InstanceNews | undefined): string {
  const parts = [news?.to, news?.cause, news?.reason].filter((part) => typeof part === 'string');
  return `Changed from outside: ${parts.join(', ').slice(0, 300) || 'no reason given'}`;
}

function describeReport(report: Report): string {
  if (report.step === 'failed') return `The machine reports a failure: ${report.message}`;
  return `The machine reports /${report.step}${'rate' in report ? `: ${formatRate(report.rate)} proofs/h` : ''}`;
}

/** What reaches an instance's workflow from outside. Each message ends in a newer status, which the steps follow. */
export class Messages {
  private killReason: string | undefined;
  private unread: string | undefined;

  constructor(
    private readonly input: InstanceInput,
    private readonly status: KnownStatus,
  ) {
    this.killReason = input.killReason;
    setHandler(instanceStatusQuery, () => status.current ?? input.lastStatus ?? null);
    setHandler(reportUpdate, (report) => this.record(report), {
      validator(report) {
        if (!isReport(report)) throw new Error('This is not a report, such as {"step":"register"}.');
      },
    });
    setHandler(killSignal, (reason) => this.askForKill(killReasonIn(reason)), { description: 'Destroy it: "reason"' });
    setHandler(wakeSignal, (news) => {
      this.unread = describeNews(news);
    });
    setDefaultSignalHandler(() => {});
    CancellationScope.current().cancelRequested.catch(() => this.askForKill(cancelledReason));
  }

  /** Records kills and reads changes, beside whatever step is under way. It never ends. */
  async apply(): Promise<never> {
    const { uuid } = this.input;
    for (;;) {
      await condition(() => this.killReason !== undefined || this.unread !== undefined);
      const { killReason: reason, unread = '' } = this;
      this.unread = undefined;
      if (reason === undefined) await this.status.refresh(() => step(unread).readInstance(uuid));
      else {
        await this.status.refresh(() => step('Kill, as a signal asked').killInstance(uuid, { by: 'operator', reason }));
        this.killReason = undefined;
      }
    }
  }

  /** The machine stays. Every step can be taken again, and the next run reads the row first. */
  async continueWhenLong(): Promise<never> {
    await condition(() => isHistoryLong() && allHandlersFinished());
    const { uuid, searchable } = this.input;
    const lastStatus = this.status.current ?? this.input.lastStatus;
    return continueAsNew<typeof instance>({ uuid, searchable, killReason: this.killReason, lastStatus });
  }

  finish(): Promise<void> {
    return condition(allHandlersFinished);
  }

  private askForKill(reason: string): void {
    if (this.status.current?.state !== 'killed') this.killReason ??= reason;
  }

  private record(report: Report): Promise<Ruling> {
    const apply = (): Promise<Ruling> => quickStep(describeReport(report)).applyReport(this.input.uuid, report);
    return CancellationScope.nonCancellable(() => this.status.learn(apply, (ruling) => ruling.standing));
  }
}
