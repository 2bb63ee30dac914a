import { condition, continueAsNew, workflowInfo } from '@temporalio/workflow';
import type { Order, Wake } from '../domain/agent/steps.js';
import { Alarm, type Calls } from './agent/alarm.js';
import { Board } from './agent/board.js';
import { listen } from './agent/handlers.js';
import { type Arrival, Inbox } from './agent/inbox.js';
import { Orders } from './agent/orders.js';
import { runOnce } from './agent/run.js';
import type { AgentWorkflowStatus } from './agent-messages.js';

/** What crosses continue-as-new. Runs, the conversation and the notifications themselves are in Postgres. */
interface Carried {
  inbox: Arrival[];
  calls: Calls;
  orders: Order[];
  lastRun: AgentWorkflowStatus['last_run'];
  /** A run that was still going. */
  unfinished: Wake | null;
}

/** A flood of signals during a slow step must not fill the history, so past this the agent moves on in mid-run. */
const mostEvents = 7000;

/** The one agent of a fleet. It sleeps until there is news or its timer fires, runs, and sleeps again. */
export async function fleetAgent(carried?: Carried): Promise<never> {
  const inbox = new Inbox(carried?.inbox ?? []);
  const alarm = new Alarm(inbox, carried?.calls ?? { urgent: 'start', nudgedMs: null });
  const orders = new Orders(carried?.orders ?? []);
  const board = new Board(carried?.lastRun ?? null);
  listen(inbox, alarm, orders, board);

  let wake = carried?.unfinished ?? null;
  const runUntilHistoryIsLong = async (): Promise<void> => {
    for (wake ??= await alarm.nextWake(); wake !== null; wake = await alarm.nextWake()) {
      alarm.set((await runOnce(wake, inbox, board)).schedule);
      wake = null;
      board.doing('Waiting for news or the timer');
    }
    orders.stop();
  };
  await Promise.race([
    Promise.all([runUntilHistoryIsLong(), orders.applyAll()]),
    condition(() => workflowInfo().historyLength > mostEvents),
  ]);

  return continueAsNew<typeof fleetAgent>({
    inbox: inbox.peek(),
    calls: alarm.calls,
    orders: orders.queue,
    lastRun: board.lastRun,
    unfinished: wake,
  });
}
