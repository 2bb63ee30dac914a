import { setTimeout as sleep } from 'node:timers/promises';
import { notificationsByIds } from '../../adapters/postgres/agent/inbox.js';
import { findRun, hasEnded, pageOfRuns } from '../../adapters/postgres/agent/runs.js';
import { hasNotification } from '../../adapters/postgres/notifications.js';
import { askForRun } from '../../adapters/temporal/agent.js';
import { operatorNotice } from '../../domain/agent/notification.js';
import type { AgentRun, MessageReceipt } from '../../domain/agent/views.js';
import { DroverError } from '../../domain/errors.js';
import { minuteMs } from '../../domain/time.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { transact } from '../transaction.js';

// Both wait on the rows, not on the workflow, so they outlast a continue-as-new and a restarted worker.

const longestRunMs = 15 * minuteMs;

/** Null when the time ran out or the caller went away. */
async function poll<T>(read: () => Promise<T | null>, forMs: number, signal?: AbortSignal): Promise<T | null> {
  const startMs = performance.now();
  while (performance.now() - startMs < forMs && !signal?.aborted) {
    await sleep(Math.min(20 + (performance.now() - startMs) / 10, 500));
    const found = await read();
    if (found !== null) return found;
  }
  return null;
}

async function endedRun(ctx: Needs, number: number): Promise<AgentRun | null> {
  const run = await findRun(ctx.db, number);
  return run !== null && hasEnded(run) ? run : null;
}

/** Answers with the first run that begins after this call, once it has ended. */
export async function runNow(ctx: Needs, signal?: AbortSignal): Promise<AgentRun> {
  const [latest] = await pageOfRuns(ctx.db, { limit: 1 });
  const wanted = (latest?.run ?? 0) + 1;
  await askForRun(ctx.singletons);
  await audit(ctx, 'run_agent', 'agent');
  const run = await poll(() => endedRun(ctx, wanted), longestRunMs, signal);
  if (run !== null) return run;
  throw new DroverError('unavailable', `Run ${wanted} has not ended. Is a worker running? See: drover agent`);
}

/** Answers with the id of the message's notification. A `key` makes a repeat harmless. */
export function storeMessage(ctx: Needs, text: string, key?: string): Promise<number> {
  return transact(ctx, async (tx) => {
    const isRepeat = key !== undefined && (await hasNotification(tx.db, key));
    if (!isRepeat) await audit(tx, 'say', 'agent', { reason: text });
    return (await tx.notify(operatorNotice(text), key)).id;
  });
}

/** The run that read a message, once it has ended. */
export async function runThatRead(ctx: Needs, id: number): Promise<AgentRun | null> {
  const [message] = await notificationsByIds(ctx.db, [id]);
  return message?.consumed_by_run ? endedRun(ctx, message.consumed_by_run) : null;
}

/** The message is stored before this answers. With `waitSeconds` it waits that long for the run that reads it. */
export async function say(
  ctx: Needs,
  text: string,
  waitSeconds: number,
  signal?: AbortSignal,
): Promise<MessageReceipt> {
  const id = await storeMessage(ctx, text);
  return { ok: true, id, run: await poll(() => runThatRead(ctx, id), waitSeconds * 1000, signal) };
}
