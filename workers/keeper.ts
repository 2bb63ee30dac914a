import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { receivers } from '../domain/alerts/receivers.js';
import { dayMs, minuteMs } from '../domain/time.js';
import { raiseAlert } from '../operations/alerts/alerts.js';
import { tendDeadman } from '../operations/alerts/deadman.js';
import { deliverAlerts } from '../operations/alerts/delivery.js';
import { OutageWatch } from '../operations/alerts/outages.js';
import { shareMarkedPanic } from '../operations/budget/pauses.js';
import type { Context } from '../operations/context.js';
import { Chore } from '../operations/monitor/chores.js';
import { warnOfLowDisk } from '../operations/monitor/disk.js';
import { repeatWakes } from '../operations/monitor/outbox.js';
import { beat, beatMs, type Role } from '../operations/monitor/presence.js';
import { StallWatch } from '../operations/monitor/stalls.js';
import type { Closers } from './closers.js';
import type { ProcessLog } from './log.js';

/** Repeats a chore until the process stops. */
function repeat(ctx: Context, closers: Closers, what: string, everyMs: number, work: () => Promise<unknown>): void {
  const stopping = new AbortController();
  const chore = new Chore(ctx, what, work);
  const loop = async (): Promise<void> => {
    while (await sleep(everyMs, true, { signal: stopping.signal }).catch(() => false)) await chore.run(stopping.signal);
  };
  const looping = loop();
  closers.add(() => {
    stopping.abort();
    return Promise.race([looping, sleep(200)]);
  });
}

/** Says, from now on, that this process fills a role. Machines get more time after any gap in that. */
export async function keepPresent(ctx: Context, role: Role, closers: Closers): Promise<void> {
  await beat(ctx, role, true);
  repeat(ctx, closers, `record that the ${role} is up`, beatMs, () => beat(ctx, role, false));
}

/** A workflow cannot bring itself back, so workers start the agent and the monitor when missing, and any that stalls. */
export async function keepWorkflowsRunning(ctx: Context, closers: Closers): Promise<void> {
  if (!(await ctx.instanceWorkflows.checkSearchAttributes())) {
    ctx.log.info(
      'drover may not register search attributes on this Temporal namespace, so workflows go without those that it lacks',
    );
  }
  await ctx.singletons.ensureRunning();
  await ctx.singletons.rouse();
  repeat(ctx, closers, 'repeat lost wakes', 2000, () => repeatWakes(ctx));
  const stalls = new StallWatch(ctx);
  repeat(ctx, closers, 'look for stalled workflows', 5000, () => stalls.check());
  repeat(ctx, closers, 'check on the agent and the monitor', 3000, async () => {
    await ctx.instanceWorkflows.checkSearchAttributes();
    await ctx.singletons.ensureRunning();
  });
}

/** Reports a server that this process cannot use, and a fleet that has no worker. */
export function keepWatchForOutages(ctx: Context, roles: readonly Role[], closers: Closers): void {
  const outages = new OutageWatch(ctx, { roles: [...roles], host: hostname(), pid: process.pid });
  closers.add(() => Promise.race([outages.close(), sleep(1000)]));
  repeat(ctx, closers, 'report an outage', 5000, () => outages.check());
}

/** These run outside Temporal, because they must work while it is down. `setAside` gathers news of damaged files. */
export function keepOperatorInformed(ctx: Context, log: ProcessLog, setAside: string[], closers: Closers): void {
  closers.add(() => log.store(ctx.db).finally(log.quieten));
  repeat(ctx, closers, 'store the log', 500, () => log.store(ctx.db));
  repeat(ctx, closers, 'report a damaged file', 1000, async () => {
    for (const message of [...setAside]) {
      await raiseAlert(ctx, { key: 'set_aside', severity: 'warning', message, expiresInMs: dayMs });
      setAside.shift();
    }
  });
  for (const to of receivers) {
    repeat(ctx, closers, `send alerts to the ${to}`, ctx[to] === null ? minuteMs : 1000, () => deliverAlerts(ctx, to));
  }
  if (ctx.deadman !== null) repeat(ctx, closers, 'call DEADMAN_URL', 250, () => tendDeadman(ctx));
  repeat(ctx, closers, 'share a panic', 1000, () => shareMarkedPanic(ctx));
  repeat(ctx, closers, 'check the disk', 5000, () => warnOfLowDisk(ctx));
}
