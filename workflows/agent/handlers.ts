import { setDefaultSignalHandler, setHandler } from '@temporalio/workflow';
import { isoOf } from '../../domain/time.js';
import {
  agentStatusQuery,
  approveSignal,
  notifySignal,
  nudgeSignal,
  rejectSignal,
  runNowSignal,
  saySignal,
  setConfigSignal,
} from '../agent-messages.js';
import type { Alarm } from './alarm.js';
import type { Board } from './board.js';
import { type Inbox, isInboxBatch } from './inbox.js';
import type { Orders } from './orders.js';

export function listen(inbox: Inbox, alarm: Alarm, orders: Orders, board: Board): void {
  // Signals that came before the handlers are delivered as each handler is set. One handler keeps their order.
  setDefaultSignalHandler((name, ...inputs) => {
    const [input] = inputs;
    if (name === runNowSignal.name) alarm.runNow();
    else if (name === nudgeSignal.name) alarm.nudge();
    else if (name !== notifySignal.name) orders.add(name, inputs);
    else if (!isInboxBatch(input)) orders.refuse(name, 'it is for drover itself. To tell the agent something, use say');
    else {
      inbox.add(input);
      if (input.some(({ text }) => text.startsWith('[Config changed]'))) alarm.noteChangedSettings();
    }
  });

  // Named as well, so that the Web UI offers them.
  for (const [signal, description] of [
    [setConfigSignal, 'Change settings: {"target_proofs_hr":300}'],
    [saySignal, 'Tell the agent something: "text"'],
    [approveSignal, 'Approve a waiting launch or stop: 7'],
    [rejectSignal, 'Reject one: 7 or {"id":7,"reason":"text"}'],
  ] as const) {
    setHandler(signal, (...inputs) => orders.add(signal.name, inputs), { description });
  }
  setHandler(runNowSignal, () => alarm.runNow(), { description: 'Run at once' });

  setHandler(agentStatusQuery, () => {
    const dueMs = alarm.dueMs();
    return {
      doing: board.activity,
      inbox: inbox.peek().map(({ id, text }) => ({ id, text })),
      queued_signals: orders.queue.length,
      last_run: board.lastRun,
      next_run_at: dueMs === null ? null : isoOf(dueMs),
    };
  });
}
