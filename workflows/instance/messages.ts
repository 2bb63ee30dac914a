import {
  allHandlersFinished,
  CancellationScope,
  condition,
  type SignalDefinition,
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
import { currentSender } from '../interceptors.js';
import {
  drainSignal,
  holdSignal,
  type InstanceInput,
  instanceStatusQuery,
  killSignal,
  releaseSignal,
  reportUpdate,
  wakeSignal,
} from '../messages.js';
import { SignalQueue } from '../signal-queue.js';
import { quickStep, step } from './activities.js';
import type { KnownStatus } from './status.js';

/** The row is the truth, so a `wake` of any shape leads to a read. Its input only names that read in the history. */
function describeNews(news: InstanceNews | undefined): string {
  const parts = [news?.to, news?.cause, news?.reason].filter((part) => typeof part === 'string');
  return `Changed from outside: ${parts.join(', ').slice(0, 300) || 'no reason given'}`;
}

function describeReport(report: Report): string {
  if (report.step === 'failed') return `The machine reports a failure: ${report.message}`;
  return `The machine reports /${report.step}${'rate' in report ? `: ${formatRate(report.rate)} an hour` : ''}`;
}

const offeredSignals = [
  [killSignal, 'Destroy it at once: "reason"'],
  [drainSignal, 'Let it finish its tasks, then destroy it: "reason"'],
  [holdSignal, 'Keep it for debugging: "4h"'],
  [releaseSignal, 'End a hold'],
] as const;

/** What reaches an instance's workflow from outside. Each message ends in a newer status, which the steps follow. */
export class Messages {
  private killReason: string | undefined;
  private killedBy: string | undefined;
  private unread: string | undefined;
  private readonly signals: SignalQueue;

  constructor(
    private readonly input: InstanceInput,
    private readonly status: KnownStatus,
  ) {
    this.killReason = input.killReason;
    this.killedBy = input.killedBy;
    this.signals = new SignalQueue(
      (signal, summary) => step(summary).applyInstanceSignal(input.uuid, signal),
      input.signals,
    );
    setHandler(instanceStatusQuery, () => status.current ?? input.lastStatus ?? null);
    setHandler(reportUpdate, (report) => this.record(report), {
      validator(report) {
        if (!isReport(report)) throw new Error('This is not a report, such as {"step":"register"}.');
      },
    });
    // Signals that came before the handlers are delivered as each handler is set. One handler keeps their order.
    setDefaultSignalHandler((name, ...inputs) => this.receive(name, inputs));
    // Named as well, so that the Web UI offers them.
    for (const [signal, description] of offeredSignals) {
      setHandler(signal as SignalDefinition<unknown[]>, (...inputs) => this.receive(signal.name, inputs), {
        description,
      });
    }
    CancellationScope.current().cancelRequested.catch(() => this.askForKill(cancelledReason));
  }

  /** Records kills and reads changes, beside whatever step is under way. It never ends. */
  async apply(): Promise<never> {
    const { uuid } = this.input;
    // Apart from the loop, so that no queue of other signals holds a kill up.
    void this.signals.applyAll();
    for (;;) {
      await condition(() => this.killReason !== undefined || this.unread !== undefined);
      const { killReason: reason, killedBy: identity, unread = '' } = this;
      this.unread = undefined;
      if (reason === undefined) await this.status.refresh(() => step(unread).readInstance(uuid));
      else {
        await this.status.refresh(() =>
          step(`Kill, as ${identity || 'a signal'} asked`).killInstance(uuid, { by: 'operator', reason, identity }),
        );
        this.killReason = undefined;
      }
    }
  }

  /** The machine stays. Every step can be taken again, and the next run reads the row first. */
  async continueWhenLong(): Promise<never> {
    await condition(() => isHistoryLong() && allHandlersFinished());
    const { uuid, searchable } = this.input;
    const lastStatus = this.status.current ?? this.input.lastStatus;
    const { killReason, killedBy } = this;
    return continueAsNew<typeof instance>({
      uuid,
      searchable,
      killReason,
      killedBy,
      lastStatus,
      signals: this.signals.queue,
    });
  }

  finish(): Promise<void> {
    return condition(() => allHandlersFinished() && this.signals.queue.length === 0);
  }

  private receive(name: string, inputs: readonly unknown[]): void {
    if (name === wakeSignal.name) this.unread = describeNews(inputs[0] as InstanceNews | undefined);
    else if (name === killSignal.name) this.askForKill(killReasonIn(inputs[0]), currentSender());
    else this.signals.add(name, inputs);
  }

  private askForKill(reason: string, identity?: string): void {
    if (this.status.current?.state === 'killed' || this.killReason !== undefined) return;
    this.killReason = reason;
    this.killedBy = identity;
  }

  private record(report: Report): Promise<Ruling> {
    const apply = (): Promise<Ruling> => quickStep(describeReport(report)).applyReport(this.input.uuid, report);
    return CancellationScope.nonCancellable(() => this.status.learn(apply, (ruling) => ruling.standing));
  }
}
