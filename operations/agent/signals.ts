import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { isDatabaseDown } from '../../adapters/postgres/database.js';
import { operatorNotice } from '../../domain/agent/notification.js';
import type { QueuedSignal } from '../../domain/agent/steps.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { decision, messageText } from '../../domain/schemas/agent.js';
import { didYouMean } from '../../domain/suggest.js';
import { dayMs } from '../../domain/time.js';
import { raiseAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { changeSettings } from '../settings.js';
import { notify } from '../transaction.js';
import { finishApproval, recordApproval, reject } from './approvals.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

function parse<T>(schema: z.ZodType<T>, input: unknown, example: string): T {
  const { data, error } = schema.safeParse(input);
  if (error === undefined) return data;
  const [issue] = error.issues;
  throw new DroverError(
    'invalid',
    `Its ${issue?.path.join('.') || 'input'} ${issue?.message}. Send, for example, ${example}.`,
  );
}

const fieldIn = (input: unknown, name: string): unknown =>
  typeof input === 'object' && input !== null && name in input ? Reflect.get(input, name) : input;

function decisionIn(input: unknown): z.output<typeof decision> {
  const isBare = typeof input !== 'object' || input === null || Array.isArray(input);
  return parse(decision, isBare ? { id: input } : input, '7 or {"id":7}');
}

/** After this an approval goes on in the background, so that a lowered limit behind it does not wait for a market. */
const longestApprovalWaitMs = 3000;

const handlers: Record<string, (ctx: Deps, signal: QueuedSignal) => Promise<unknown>> = {
  setConfig: (ctx, { input, key }) => changeSettings(ctx, input, key),
  say: (ctx, { input, key }) => notify(ctx, operatorNotice(parse(messageText, fieldIn(input, 'text'), '"hello"')), key),
  async approve(ctx, signal) {
    const { id } = decisionIn(signal.input);
    await recordApproval(ctx, id);
    const finished = finishApproval(ctx, id).catch((error: unknown) => alertUnlessDatabaseDown(ctx, signal, error));
    await Promise.race([finished, sleep(longestApprovalWaitMs, null, { ref: false })]);
  },
  reject(ctx, { input }) {
    const { id, reason } = decisionIn(input);
    return reject(ctx, id, reason);
  },
};

function apply(ctx: Deps, signal: QueuedSignal): Promise<unknown> {
  if (signal.problem !== undefined) throw new DroverError('invalid', `It was refused: ${signal.problem}.`);
  const handler = Object.hasOwn(handlers, signal.name) ? handlers[signal.name] : undefined;
  if (handler !== undefined) return handler(ctx, signal);
  const names = [...Object.keys(handlers), 'runNow'];
  throw new DroverError(
    'invalid',
    `There is no such signal.${didYouMean(signal.name, names)} Use ${names.join(', ')}.`,
  );
}

/** A signal has no reply, so a bad one, which changes nothing, is reported by an alert. */
async function alertUnlessDatabaseDown(ctx: Deps, signal: QueuedSignal, error: unknown): Promise<void> {
  if (isDatabaseDown(error)) throw error;
  const problem = `The signal "${oneLine(signal.name, 60)}" changed nothing. ${messageOf(error)}`;
  await raiseAlert(ctx, {
    key: `bad_signal:${oneLine(`${signal.name} ${messageOf(error)}`, 150)}`,
    severity: 'warning',
    message: signal.name === 'setConfig' ? `${problem} Check the settings with: drover config get` : problem,
    expiresInMs: dayMs,
  });
}

/** It throws only while the database is away, since any other failure would hold up the signals behind it for good. */
export async function applySignal(ctx: Deps, signal: QueuedSignal): Promise<void> {
  try {
    await apply(ctx, signal);
  } catch (error) {
    await alertUnlessDatabaseDown(ctx, signal, error);
  }
}
