import { type SignalDefinition, setDefaultSignalHandler, setHandler } from '@temporalio/workflow';
import { toIso } from '../../domain/time.js';
import {
  agentStatusQuery,
  approveSignal,
  notifySignal,
  nudgeSignal,
  pauseSignal,
  rejectSignal,
  resumeSignal,
  runNowSignal,
  saySignal,
  setConfigSignal,
} from '../agent-messages.js';
import type { SignalQueue } from '../signal-queue.js';
import { type Inbox, isInboxBatch } from './inbox.js';
import type { AgentProgress } from './progress.js';
import type { Scheduler } from './scheduler.js';

export function listen(inbox: Inbox, scheduler: Scheduler, signals: SignalQueue, progress: AgentProgress): void {
  // Signals that came before the handlers are delivered as each handler is set. One handler keeps their order.
  setDefaultSignalHandler((name, ...inputs) => {
    const [input] = inputs;
    if (name === runNowSignal.name) scheduler.runNow();
    else if (name === nudgeSignal.name) scheduler.nudge();
    else if (name !== notifySignal.name) signals.add(name, inputs);
    else if (!isInboxBatch(input))
      signals.refuse(name, 'it is for drover itself. To tell the agent something, use say');
    else {
      inbox.add(input);
      scheduler.noteNews(input);
    }
  });

  // Named as well, so that the Web UI offers them.
  for (const [signal, description] of [
    [setConfigSignal, 'Change settings: {"target_proofs_hr":300}'],
    [saySignal, 'Tell the agent something: "text"'],
    [approveSignal, 'Approve a waiting launch or stop: 7'],
    [rejectSignal, 'Reject one: 7 or {"id":7,"reason":"text"}'],
    [pauseSignal, 'Suspend launches, stops and health kills: {"for":"2h","reason":"text"}, or no input'],
    [resumeSignal, 'End every pause'],
  ] as const) {
    setHandler(signal as SignalDefinition<unknown[]>, (...inputs) => signals.add(signal.name, inputs), { description });
  }
  setHandler(runNowSignal, () => scheduler.runNow(), { description: 'Run at once' });

  setHandler(agentStatusQuery, () => {
    const dueMs = scheduler.dueMs();
    return {
      doing: progress.activity,
      ...(progress.figures ?? { goal_proofs_hr: null, running_proofs_hr: null, dph: null, max_dph: null }),
      inbox: inbox.peek().map(({ id, text }) => ({ id, text })),
      queued_signals: signals.queue.length,
      last_run: progress.lastRun,
      next_run_at: dueMs === null ? null : toIso(dueMs),
    };
  });
}
