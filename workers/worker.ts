import {
  DefaultLogger,
  type LogEntry,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  Worker,
} from '@temporalio/worker';
import { createAgentActivities } from '../activities/agent.js';
import { createCommonActivities } from '../activities/common.js';
import { createInstanceActivities } from '../activities/instance.js';
import { createMonitorActivities } from '../activities/monitor.js';
import { createRolloutActivities } from '../activities/rollout.js';
import { keepAlive } from '../adapters/temporal/connect.js';
import { workerIdentity } from '../adapters/temporal/other-workers.js';
import { messageOf } from '../domain/errors.js';
import { minuteMs } from '../domain/time.js';
import type { Context, Log } from '../operations/context.js';
import type { Closers } from './closers.js';
import type { ServedEnvironment } from './context.js';
import { workflowBundlePath } from './package-files.js';

/** The SDK has one runtime for each process. It logs to the worker that started last. */
let sdkLog: Log | null = null;
const lastLoggedMs = new Map<string, number>();

/** An outage makes every poller and every retry say the same thing, so each line comes once a minute. */
function forward({ level, message, meta }: LogEntry): void {
  const subject = meta?.activityType ?? meta?.workflowType;
  const key = `${message.slice(0, 40)} ${subject}`;
  if (Date.now() - (lastLoggedMs.get(key) ?? 0) < minuteMs) return;
  if (lastLoggedMs.size > 500) lastLoggedMs.clear();
  lastLoggedMs.set(key, Date.now());
  const detail = [subject, meta?.error && messageOf(meta.error)].filter(Boolean).join(': ');
  sdkLog?.[level === 'ERROR' ? 'error' : 'warn'](`Temporal: ${message}${detail && ` (${detail})`}`);
}

function installRuntime(log: Log): void {
  if (sdkLog === null) {
    Runtime.install({
      logger: new DefaultLogger('WARN', forward),
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
      },
    });
  }
  sdkLog = log;
}

/**
 * The SDK gives a workflow task 5 s of wall time, and Node aborts the whole process when that cuts into a promise. A
 * thousand waiting signals on a busy machine can take longer. The SDK reads this option, but leaves it out of its type.
 */
const workflowTimeLimit = { isolateExecutionTimeout: '1m' };

/** Resolves once it polls. `failed` resolves if it ever stops by itself. */
export async function startWorker(
  ctx: Context,
  { address, namespace, connectionOptions }: ServedEnvironment['temporal'],
  closers: Closers,
): Promise<{ failed: Promise<Error> }> {
  installRuntime(ctx.log);
  const connection = await NativeConnection.connect({ address, ...connectionOptions, keepAlive });
  closers.add(() => connection.close());
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue: ctx.temporal.names.taskQueue,
    identity: workerIdentity(ctx.databaseId),
    workflowBundle: { codePath: workflowBundlePath },
    activities: {
      ...createAgentActivities(ctx),
      ...createCommonActivities(ctx),
      ...createInstanceActivities(ctx),
      ...createMonitorActivities(ctx),
      ...createRolloutActivities(ctx),
    },
    // Creates and destroys spend minutes waiting for their turn at a market, and must not fill every slot meanwhile.
    maxConcurrentActivityTaskExecutions: 2000,
    maxCachedWorkflows: 1200,
    maxHeartbeatThrottleInterval: '2s',
    stickyQueueScheduleToStartTimeout: '3s',
    shutdownGraceTime: '1s',
    shutdownForceTime: '5s',
    ...workflowTimeLimit,
  });
  const running = worker.run();
  closers.add(() => {
    if (worker.getState() === 'RUNNING') worker.shutdown();
    return running;
  });
  return { failed: new Promise((resolve) => running.catch(resolve)) };
}
