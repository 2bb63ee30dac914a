import { fact } from '../../adapters/postgres/facts.js';
import { billingInstances, type InstanceRow, unacknowledgedInstances } from '../../adapters/postgres/instances.js';
import { countPending, pendingNotifications } from '../../adapters/postgres/notifications.js';
import { forEachDespiteFailures } from '../../domain/errors.js';
import type { Needs } from '../context.js';
import { restoreWorkflow, wakeInstance } from '../instance/wake.js';

type Deps = Needs<'instanceWorkflows' | 'temporal'>;

// A crash can fall between a commit and the signal or workflow start that follows it. These steps make up for that.

/** A change this young is probably still being signalled by whoever made it. */
const ownSignalMs = 1000;
const resentFact = fact<string>('resent_notifications');

/** The revisions that this process has signalled again. Temporal keeps a signal, so once is enough. */
const repeated = new WeakMap<Deps, Set<string>>();

export async function repeatWakes(ctx: Deps): Promise<void> {
  const rows = await unacknowledgedInstances(ctx.db, 2 * ownSignalMs);
  const keyOf = (row: InstanceRow): string => `${row.uuid} ${row.revision} ${row.unacknowledged_since}`;
  const sent = new Set(rows.map(keyOf).filter((key) => repeated.get(ctx)?.has(key)));
  repeated.set(ctx, sent);
  const unsent = rows.filter((row) => !sent.has(keyOf(row)));
  await forEachDespiteFailures(unsent, async (row) => {
    await wakeInstance(ctx, { row, reason: row.kill_reason ?? row.drain_reason ?? 'a change has not been read yet' });
    sent.add(keyOf(row));
  });
}

export async function restoreLostWorkflows(ctx: Deps): Promise<void> {
  const rows = await billingInstances(ctx.db);
  // Those that should stop billing come first.
  rows.sort((a, b) => Number(b.state === 'killed') - Number(a.state === 'killed'));
  const unlisted = new Set(await ctx.instanceWorkflows.unlisted(rows.map((row) => row.uuid)));
  await forEachDespiteFailures(
    rows.filter((row) => unlisted.has(row.uuid)),
    (row) => restoreWorkflow(ctx, row),
  );
}

/** One signal is enough, because the run that it causes reads every pending row. */
export async function resendNotifications(ctx: Deps): Promise<void> {
  const [oldest] = await pendingNotifications(ctx.db, 1);
  if (oldest === undefined || ctx.clock.nowMs() - Date.parse(oldest.at) < ownSignalMs) return;
  const backlog = `${oldest.id}+${(await countPending(ctx.db)).count}`;
  if (backlog === (await resentFact.read(ctx.db))) return;
  await ctx.singletons.resend(oldest);
  await resentFact.write(ctx.db, backlog);
}
