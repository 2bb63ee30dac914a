import type { z } from 'zod';
import { isDatabaseDown } from '../adapters/postgres/database.js';
import type { QueuedSignal, SignalOutcome } from '../domain/agent/steps.js';
import { temporalActor } from '../domain/audit/actor.js';
import { DroverError, messageOf } from '../domain/errors.js';
import { oneLine } from '../domain/format.js';
import { didYouMean } from '../domain/suggest.js';
import { dayMs } from '../domain/time.js';
import { raiseAlert } from './alerts/alerts.js';
import { AlreadyApplied, actingAs } from './audit/record.js';
import type { Needs } from './context.js';

// What every workflow does with a person's signal.

type Deps = Needs<'fleet' | 'webhook'>;

export interface Recipient<Ctx> {
  /** Follows "The signal … to". */
  name: string;
  handlers: Record<string, (ctx: Ctx, signal: QueuedSignal) => Promise<SignalOutcome>>;
  /** Those that the workflow takes without a handler here. */
  otherSignals?: string[];
}

export function parseInput<T>(schema: z.ZodType<T>, input: unknown, example: string): T {
  const { data, error } = schema.safeParse(input);
  if (error === undefined) return data;
  const [issue] = error.issues;
  const problem = issue?.message.startsWith('must') ? issue.message : `is wrong (${issue?.message})`;
  throw new DroverError(
    'invalid',
    `Its ${issue?.path.join('.') || 'input'} ${problem}. Send, for example, ${example}.`,
  );
}

/** People type a bare value where an object of one field is meant: `7` for `{"id":7}`. No input is an empty object. */
export function asObject(input: unknown, field: string): unknown {
  if (input == null) return {};
  return typeof input === 'object' && !Array.isArray(input) ? input : { [field]: input };
}

function apply<Ctx>(ctx: Ctx, recipient: Recipient<Ctx>, signal: QueuedSignal): Promise<SignalOutcome> {
  const { handlers, otherSignals = [] } = recipient;
  if (signal.problem !== undefined) throw new DroverError('invalid', `It was refused: ${signal.problem}.`);
  const handler = Object.hasOwn(handlers, signal.name) ? handlers[signal.name] : undefined;
  if (handler !== undefined) return handler(ctx, signal);
  const names = [...Object.keys(handlers), ...otherSignals];
  const advice = names.length === 0 ? ' It takes none.' : `${didYouMean(signal.name, names)} Use ${names.join(', ')}.`;
  throw new DroverError('invalid', `There is no such signal.${advice}`);
}

/** A signal has no reply, so one that changes nothing is reported by an alert. */
export async function reportRefusal(ctx: Deps, to: string, signal: QueuedSignal, error: unknown): Promise<void> {
  await raiseAlert(ctx, {
    key: `bad_signal:${oneLine(`${signal.name} ${messageOf(error)}`, 150)}`,
    severity: 'warning',
    message: `The signal "${oneLine(signal.name, 60)}" changed nothing. It was sent to ${to} by ${ctx.actor.by}. ${messageOf(error)}`,
    expiresInMs: dayMs,
  });
}

/** A signal changed nothing, and trying it again would hold up those behind it for good. */
export class SignalRefused extends Error {
  override readonly name = 'SignalRefused';
}

/** Applies a signal in its sender's name. Any failure is a SignalRefused, unless the database is away. */
export async function receiveSignal<Ctx extends Deps>(
  shared: Ctx,
  recipient: Recipient<Ctx>,
  signal: QueuedSignal,
): Promise<SignalOutcome> {
  const ctx = actingAs(shared, { ...temporalActor(signal.identity), request: signal.key });
  try {
    return await apply(ctx, recipient, signal);
  } catch (error) {
    if (error instanceof AlreadyApplied) return { outcome: error.message };
    if (isDatabaseDown(error)) throw error;
    if (!signal.isUpdate) await reportRefusal(ctx, recipient.name, signal, error);
    throw new SignalRefused(messageOf(error));
  }
}
