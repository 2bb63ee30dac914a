import { allHandlersFinished, condition } from '@temporalio/workflow';
import type { FleetFigures, QueuedSignal } from '../domain/agent/steps.js';
import { bookkeeping } from './agent/activities.js';
import { listen } from './agent/handlers.js';
import { type Arrival, Inbox } from './agent/inbox.js';
import { Journal, type UnfinishedRun } from './agent/journal.js';
import { AgentProgress } from './agent/progress.js';
import { agentRules } from './agent/rules.js';
import { runOnce } from './agent/run.js';
import { type RunRequests, Scheduler } from './agent/scheduler.js';
import { Updates } from './agent/updates.js';
import type { AgentWorkflowStatus } from './agent-messages.js';
import { nameFleet } from './fleet-attribute.js';
import { continueAsNew } from './history.js';
import { releasedAgentRules } from './released/agent.js';
import { isReleasedRun } from './released/patch.js';
import { SignalQueue } from './signal-queue.js';

/** What crosses continue-as-new. Runs, the conversation and the notifications themselves are in Postgres. */
interface Carried {
  inbox: Arrival[];
  calls: RunRequests;
  orders: QueuedSignal[];
  lastRun: AgentWorkflowStatus['last_run'];
  unfinished: UnfinishedRun | null;
  figures?: FleetFigures;
}

/** The one agent of a fleet. It sleeps until there is news or its timer fires, runs, and sleeps again. */
export async function fleetAgent(carried?: Carried): Promise<never> {
  const rules = isReleasedRun() ? releasedAgentRules : agentRules;
  if (rules === agentRules) void nameFleet();
  const inbox = new Inbox(carried?.inbox ?? []);
  const scheduler = new Scheduler(inbox, carried?.calls ?? { urgent: 'start', nudgedMs: null }, rules);
  const signals = new SignalQueue((signal, summary) => bookkeeping(summary).applyAgentSignal(signal), carried?.orders);
  const progress = new AgentProgress(carried?.lastRun ?? null, carried?.figures);
  listen(inbox, scheduler, signals, progress);
  const updates = new Updates(signals, progress);

  let journal = null as Journal | null;
  async function runUntilHistoryIsLong(): Promise<void> {
    let run = carried?.unfinished ?? (await scheduler.nextWake());
    while (run !== null) {
      journal = new Journal(run);
      scheduler.set((await runOnce(journal, inbox, progress)).schedule);
      journal = null;
      progress.doing('Waiting for news or the timer');
      run = await scheduler.nextWake();
    }
    signals.stop();
  }
  // A long run, or a flood of signals during a slow step, fills the history. The next workflow run then finishes it.
  await Promise.race([Promise.all([runUntilHistoryIsLong(), signals.applyAll()]), condition(rules.isHistoryFull)]);
  if (!allHandlersFinished()) await updates.close();

  return continueAsNew<typeof fleetAgent>({
    inbox: inbox.peek(),
    calls: scheduler.calls,
    orders: signals.queue,
    lastRun: progress.lastRun,
    figures: progress.figures,
    unfinished: journal?.unfinished ?? null,
  });
}
