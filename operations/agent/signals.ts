import type { z } from 'zod';
import { operatorNotice } from '../../domain/agent/notification.js';
import type { QueuedSignal } from '../../domain/agent/steps.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { decision, messageText } from '../../domain/schemas/agent.js';
import { didYouMean } from '../../domain/suggest.js';
import { dayMs } from '../../domain/time.js';
import { raiseAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';
import { changeSettings } from '../settings.js';
import { notify } from '../transaction.js';
import { approve, reject } from './approvals.js';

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

const handlers: Record<string, (ctx: Context, order: QueuedSignal) => Promise<unknown>> = {
  setConfig: (ctx, { input }) => changeSettings(ctx, input),
  say: (ctx, { input, key }) => notify(ctx, operatorNotice(parse(messageText, fieldIn(input, 'text'), '"hello"')), key),
  approve: (ctx, { input }) => approve(ctx, decisionIn(input).id),
  reject(ctx, { input }) {
    const { id, reason } = decisionIn(input);
    return reject(ctx, id, reason);
  },
};

function apply(ctx: Context, order: QueuedSignal): Promise<unknown> {
  if (order.problem !== undefined) throw new DroverError('invalid', `It was refused: ${order.problem}.`);
  const handler = Object.hasOwn(handlers, order.name) ? handlers[order.name] : undefined;
  if (handler !== undefined) return handler(ctx, order);
  const names = [...Object.keys(handlers), 'runNow'];
  throw new DroverError('invalid', `There is no such signal.${didYouMean(order.name, names)} Use ${names.join(', ')}.`);
}

/** A signal has no reply, so a bad one, which changes nothing, is reported by an alert. */
export async function applySignal(ctx: Context, order: QueuedSignal): Promise<void> {
  try {
    await apply(ctx, order);
  } catch (error) {
    if (!(error instanceof DroverError)) throw error;
    const problem = `The signal "${oneLine(order.name, 60)}" changed nothing. ${error.message}`;
    const message = `${problem} Check the settings with: drover config get`;
    const key = `bad_signal:${oneLine(`${order.name} ${error.message}`, 150)}`;
    await raiseAlert(ctx, {
      key,
      severity: 'warning',
      message: order.name === 'setConfig' ? message : problem,
      expiresInMs: dayMs,
    });
  }
}
