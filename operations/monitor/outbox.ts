import { fact } from '../../adapters/postgres/facts.js';
import { billingInstances, unacknowledgedInstances } from '../../adapters/postgres/instances.js';
import { countPending, pendingNotifications } from '../../adapters/postgres/notifications.js';
import type { Context } from '../context.js';
import { restoreWorkflow, wakeInstance } from '../instance/wake.js';

// A crash can fall between a commit and the signal or workflow start that follows it. These steps make up for that.

/** A change this young is probably still being signalled by whoever made it. */
const ownSignalMs = 1000;
const resentFact = fact<string>('resent_notifications');

export async function superviseWorkflows(ctx: Context): Promise<void> {
  const rows = await billingInstances(ctx.db);
  // Those that should stop billing come first.
  rows.sort((a, b) => Number(b.state === 'killed') - Number(a.state === 'killed'));
  for (const row of await unacknowledgedInstances(ctx.db, 3 * ownSignalMs)) {
    await wakeInstance(ctx, {
      row,
      reason: row.kill_reason ?? row.drain_reason ?? 'an earlier change is still unread',
    });
  }

  const unlisted = new Set(await ctx.instanceWorkflows.unlisted(rows.map((row) => row.uuid)));
  for (const row of rows.filter((each) => unlisted.has(each.uuid))) {
    if ((await ctx.instanceWorkflows.fate(row.uuid)) !== 'running') await restoreWorkflow(ctx, row);
  }
}

/** One signal is enough, because the run that it causes reads every pending row. */
export async function resendNotifications(ctx: Context): Promise<void> {
  const [oldest] = await pendingNotifications(ctx.db, 1);
  if (oldest === undefined || ctx.clock.nowMs() - Date.parse(oldest.at) < ownSignalMs) return;
  const backlog = `${oldest.id}+${(await countPending(ctx.db)).count}`;
  if (backlog === (await resentFact.read(ctx.db))) return;
  await ctx.singletons.resend(oldest);
  await resentFact.write(ctx.db, backlog);
}
