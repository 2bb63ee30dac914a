import { ApplicationFailure, allHandlersFinished, condition, setHandler } from '@temporalio/workflow';
import type { SignalOutcome } from '../../domain/agent/steps.js';
import { minuteMs } from '../../domain/time.js';
import { applyConfigUpdate, askUpdate, saySignal, setConfigSignal } from '../agent-messages.js';
import type { Settled, SignalQueue } from '../signal-queue.js';
import { bookkeeping } from './activities.js';
import type { AgentProgress } from './progress.js';

const longestAskMs = 10 * minuteMs;

const failure = (type: 'Refused' | 'Unanswered', message: string): ApplicationFailure =>
  ApplicationFailure.nonRetryable(message, type);

/** The updates: signals whose sender waits for the outcome. They take their turn in the same queue. */
export class Updates {
  private isClosing = false;

  constructor(
    private readonly signals: SignalQueue,
    private readonly progress: AgentProgress,
  ) {
    setHandler(
      applyConfigUpdate,
      async (...inputs) => ({ changes: (await this.apply(setConfigSignal.name, inputs)).changes ?? [] }),
      { description: 'Change settings, and answer with the changes: {"target_proofs_hr":300}' },
    );
    setHandler(askUpdate, (...inputs) => this.ask(inputs), {
      description: 'Ask the agent, and wait for its reply: "text"',
    });
  }

  /** An update cannot outlast its workflow run, so whoever still waits is told where the request stands. */
  async close(): Promise<void> {
    this.isClosing = true;
    await condition(allHandlersFinished);
  }

  private async apply(name: string, inputs: readonly unknown[]): Promise<SignalOutcome> {
    let settled = null as Settled | null;
    this.signals.add(name, inputs, (result) => {
      settled = result;
    });
    await condition(() => settled !== null || this.isClosing);
    if (settled === null) throw failure('Unanswered', 'It is queued, and will be applied. See: drover audit');
    if ('refusal' in settled) throw failure('Refused', settled.refusal);
    return settled;
  }

  private async ask(inputs: readonly unknown[]): Promise<string> {
    const untilMs = Date.now() + longestAskMs;
    let lastRun = this.progress.lastRun;
    const { message = 0 } = await this.apply(saySignal.name, inputs);
    const hasNews = (): boolean => this.progress.lastRun !== lastRun || this.isClosing;
    const summary = 'ask: wait for the run that reads it';
    while ((await condition(hasNews, Math.max(1, untilMs - Date.now()), { summary })) && !this.isClosing) {
      lastRun = this.progress.lastRun;
      const reply = await bookkeeping('ask: read the reply').readReply(message);
      if (reply !== null) return reply;
    }
    throw failure(
      'Unanswered',
      'The message is stored, but not answered yet. The answer will be in: drover agent runs',
    );
  }
}
