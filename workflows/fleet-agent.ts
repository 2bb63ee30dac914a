import { condition, continueAsNew, workflowInfo } from '@temporalio/workflow';
import type { QueuedSignal, Wake } from '../domain/agent/steps.js';
import { listen } from './agent/handlers.js';
import { type Arrival, Inbox } from './agent/inbox.js';
import { AgentProgress } from './agent/progress.js';
import { runOnce } from './agent/run.js';
import { type Calls, Scheduler } from './agent/scheduler.js';
import { SignalQueue } from './agent/signal-queue.js';
import type { AgentWorkflowStatus } from './agent-messages.js';

/** What crosses continue-as-new. Runs, the conversation and the notifications themselves are in Postgres. */
interface Carried {
  inbox: Arrival[];
  calls: Calls;
  orders: QueuedSignal[];
  lastRun: AgentWorkflowStatus['last_run'];
  /** A run that was still going. */
  unfinished: Wake | null;
}

/** A flood of signals during a slow step must not fill the history, so past this the agent moves on in mid-run. */
const mostEvents = 7000;

/** The one agent of a fleet. It sleeps until there is news or its timer fires, runs, and sleeps again. */
export async function fleetAgent(carried?: Carried): Promise<never> {
  const inbox = new Inbox(carried?.inbox ?? []);
  const scheduler = new Scheduler(inbox, carried?.calls ?? { urgent: 'start', nudgedMs: null });
  const orders = new SignalQueue(carried?.orders ?? []);
  const progress = new AgentProgress(carried?.lastRun ?? null);
  listen(inbox, scheduler, orders, progress);

  let wake = carried?.unfinished ?? null;
  const runUntilHistoryIsLong = async (): Promise<void> => {
    for (wake ??= await scheduler.nextWake(); wake !== null; wake = await scheduler.nextWake()) {
      scheduler.set((await runOnce(wake, inbox, progress)).schedule);
      wake = null;
      progress.doing('Waiting for news or the timer');
    }
    orders.stop();
  };
  await Promise.race([
    Promise.all([runUntilHistoryIsLong(), orders.applyAll()]),
    condition(() => workflowInfo().historyLength > mostEvents),
  ]);

  return continueAsNew<typeof fleetAgent>({
    inbox: inbox.peek(),
    calls: scheduler.calls,
    orders: orders.queue,
    lastRun: progress.lastRun,
    unfinished: wake,
  });
}
