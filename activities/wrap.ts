import { Context as ActivityContext, ApplicationFailure } from '@temporalio/activity';
import { DroverError, messageOf, NotYet } from '../domain/errors.js';
import type { Context } from '../operations/context.js';

const heartbeatMs = 2000;

/** An error's text and stack go into the workflow's history, so only a redacted message is passed on. */
function failureOf(ctx: Context, error: unknown): ApplicationFailure {
  const message = ctx.redact(messageOf(error));
  const failure = ApplicationFailure.create({
    message,
    type: error instanceof Error ? error.name : 'Error',
    // The database may have been restored to before this instance. Its machine is then the operator's to judge.
    nonRetryable: error instanceof DroverError && (error.kind === 'not_found' || error.kind === 'refused'),
    ...(error instanceof NotYet && { category: 'BENIGN' }),
  });
  failure.stack = message;
  return failure;
}

/** Runs an operation as an activity: it heartbeats while it works, and fails without secrets. */
export async function asActivity<T>(ctx: Context, operation: () => Promise<T>): Promise<T> {
  const activity = ActivityContext.current();
  const heartbeats = activity.info.isLocal ? undefined : setInterval(() => activity.heartbeat(), heartbeatMs);
  try {
    return await operation();
  } catch (error) {
    throw failureOf(ctx, error);
  } finally {
    clearInterval(heartbeats);
  }
}
