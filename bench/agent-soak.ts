import { setTimeout as sleep } from 'node:timers/promises';
import { pageOfInbox } from '../adapters/postgres/agent/inbox.js';
import { machine } from '../domain/agent/eval/scene.js';
import { configNotice, instanceNotice, type Notice, operatorNotice } from '../domain/agent/notification.js';
import { agentStatus } from '../operations/agent/views.js';
import type { Context } from '../operations/context.js';
import { notify, transact } from '../operations/transaction.js';
import { currentRun, promptTokensOf, type SimLlm } from '../sim/llm/index.js';

export interface SoakReport {
  runs: number;
  notifications: number;
  /** Not consumed, or consumed by a run whose prompt did not hold them. */
  lost: number;
  /** Consumed later than by the first run that began after them. */
  late: number;
  largestPromptTokens: number;
  promptsWithoutTheInstruction: number;
  templateFaults: number;
  /** The events in each of the workflow's histories, oldest first. */
  histories: number[];
}

const instruction = 'Never rent from host 4711.';
const stalledMs = 180_000;

/** Each has a mark of its own, to find it in a prompt. */
function noticeNumber(number: number): Notice {
  const mark = `#${number}#`;
  if (number % 7 === 0) return operatorNotice(`How is batch ${mark}?`);
  if (number % 7 === 1) return configNotice('image', 'old', mark);
  return instanceNotice(machine(1, { uuid: `uuid-${number % 3}`, state: 'registered' }), 'loading', mark);
}

async function historyLengths({ temporal: { client, names } }: Context): Promise<number[]> {
  const lengths: number[] = [];
  let runId: string | undefined;
  do {
    const events = (await client.workflow.getHandle(names.agent, runId).fetchHistory()).events ?? [];
    lengths.unshift(events.length);
    runId = events[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId || undefined;
  } while (runId !== undefined);
  return lengths;
}

async function untilAtRest(ctx: Context, isDone: () => boolean): Promise<number> {
  for (;;) {
    await sleep(250);
    const { pending_notifications, current_run, last_run } = await agentStatus(ctx);
    if (last_run !== null && isDone() && pending_notifications === 0 && current_run === null) return last_run.run;
    if (last_run !== null && Date.now() - Date.parse(last_run.ended_at) > stalledMs) {
      throw new Error(`The agent stalled after run ${last_run.run}, with ${pending_notifications} pending.`);
    }
  }
}

/**
 * Keeps the agent busy for `runs` runs with five notifications each. Four arrive while the LLM is being asked. The
 * fifth comes a little later, to fall into the commit, the gap between runs or a continue-as-new. It needs a fleet with
 * no debounce and a long `agent_interval`, so that a wake that is lost shows as a stall.
 */
export async function soakAgent(
  ctx: Context,
  llm: SimLlm,
  runs: number,
  onRun = (_run: number): void => {},
): Promise<SoakReport> {
  await untilAtRest(ctx, () => true);
  const briefings = new Map<number, string>();
  const dueBy = new Map<number, number>();
  const stragglers: Promise<unknown>[] = [];
  const prompts = { largest: 0, forgetful: 0 };
  let [sent, underWay] = [0, 0];

  async function send(count: number, run: number): Promise<void> {
    await transact(ctx, async (tx) => {
      for (let index = 0; index < count; index++) dueBy.set((await tx.notify(noticeNumber(++sent))).id, run);
    });
  }
  async function straggle(run: number): Promise<void> {
    underWay += 1;
    await sleep((run * 7) % 60);
    const { id } = await notify(ctx, noticeNumber(++sent));
    const { current_run, last_run } = await agentStatus(ctx);
    // The run after the latest may have read the pending rows before it had a number.
    dueBy.set(id, ((current_run ?? last_run)?.run ?? 0) + 2);
    underWay -= 1;
  }

  llm.use(async (request) => {
    prompts.largest = Math.max(prompts.largest, promptTokensOf(request));
    if (!JSON.stringify(request.messages).includes(instruction)) prompts.forgetful += 1;
    const { prompt, results } = currentRun(request);
    const run = (await agentStatus(ctx)).current_run?.run ?? 0;
    if (results.length > 0 || briefings.has(run)) return { text: 'Nothing to do.' };
    briefings.set(run, prompt);
    onRun(briefings.size);
    if (briefings.size <= runs) {
      await send(4, run + 1);
      stragglers.push(straggle(run));
    }
    return run % 10 === 0 ? { calls: [{ name: 'get_offers', arguments: {} }] } : { text: 'Nothing to do.' };
  });
  await notify(ctx, operatorNotice(instruction));
  await untilAtRest(ctx, () => briefings.size > runs && underWay === 0);
  await Promise.all(stragglers);

  const rows = (await pageOfInbox(ctx.db, { limit: sent })).filter(({ id }) => dueBy.has(id));
  // A prompt leaves out the hardware that ends a line about an instance.
  const read = rows.filter(({ text, consumed_by_run }) =>
    briefings.get(consumed_by_run ?? 0)?.includes(text.replace(/ \(1x .*\)$/, '')),
  );
  return {
    runs: briefings.size,
    notifications: sent,
    lost: sent - read.length,
    late: read.filter(({ id, consumed_by_run }) => (consumed_by_run ?? 0) > (dueBy.get(id) ?? 0)).length,
    largestPromptTokens: prompts.largest,
    promptsWithoutTheInstruction: prompts.forgetful,
    templateFaults: llm.rejections.length,
    histories: await historyLengths(ctx),
  };
}
