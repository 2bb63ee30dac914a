import { Context as ActivityContext, ApplicationFailure } from '@temporalio/activity';
import { messageOf, NotYet } from '../domain/errors.js';
import type { Context } from '../operations/context.js';
import { SignalRefused } from '../operations/signals.js';

const heartbeatMs = 2000;

/** An error's text and stack go into the workflow's history, so only a redacted message is passed on. */
function failureOf(ctx: Context, error: unknown, nonRetryable: boolean): ApplicationFailure {
  const message = ctx.redact(messageOf(error));
  const failure = ApplicationFailure.create({
    message,
    type: error instanceof Error ? error.name : 'Error',
    nonRetryable,
    ...(error instanceof NotYet && { category: 'BENIGN', nextRetryDelay: error.retryInMs }),
  });
  failure.stack = message;
  return failure;
}

/** Runs an operation as an activity: it heartbeats, fails without secrets, and is retried unless the error `isFinal`. */
export async function asActivity<T>(
  ctx: Context,
  operation: () => Promise<T>,
  isFinal = (_error: unknown): boolean => false,
): Promise<T> {
  const activity = ActivityContext.current();
  const heartbeats = activity.info.isLocal ? undefined : setInterval(() => activity.heartbeat(), heartbeatMs);
  try {
    return await operation();
  } catch (error) {
    throw failureOf(ctx, error, error instanceof SignalRefused || isFinal(error));
  } finally {
    clearInterval(heartbeats);
  }
}
