import { type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { readFate, startRun, type WorkflowStart } from '../../adapters/temporal/runs.js';
import { readEnder } from '../../adapters/temporal/unseen.js';
import { describeRental } from '../../domain/agent/notification.js';
import { messageOf } from '../../domain/errors.js';
import type { InstanceNews } from '../../domain/instance/report.js';
import { hostId, hostName } from '../../domain/market/offer.js';
import { actingAs } from '../audit/record.js';
import type { ChangedInstance, Needs } from '../context.js';
import { transact } from '../transaction.js';
import { transition } from './transition.js';

type Deps = Needs<'instanceWorkflows' | 'temporal'>;

const toNews = ({ row, reason }: ChangedInstance): InstanceNews => ({
  revision: row.revision,
  to: row.state,
  cause: row.kill_cause ?? row.drain_cause,
  reason,
});

/** Tells the instance's workflow why its row has changed, and starts one if none is running. */
export async function wakeInstance(ctx: Deps, change: ChangedInstance): Promise<void> {
  if (!(await ctx.instanceWorkflows.wake(change.row.uuid, toNews(change)))) await restoreWorkflow(ctx, change.row);
}

/** Sends wakes in the background. A lost one only delays: a worker repeats whatever stays unacknowledged. */
export class WakeSender {
  private readonly sending = new Set<Promise<void>>();

  send(ctx: Deps, changes: readonly ChangedInstance[]): void {
    if (changes.length === 0) return;
    const sendAll = async (): Promise<void> => {
      for (const change of changes) await wakeInstance(ctx, change);
    };
    const sent: Promise<void> = sendAll()
      .catch((error: unknown) =>
        ctx.log.warn(`A workflow could not be told of a change, which a worker will repeat: ${messageOf(error)}`),
      )
      .finally(() => this.sending.delete(sent));
    this.sending.add(sent);
  }

  async flush(): Promise<void> {
    await Promise.all(this.sending);
  }
}

/** Gives an instance a workflow again. A terminated one means "end this"; a missing one means nothing. */
export async function restoreWorkflow(ctx: Deps, row: InstanceRow): Promise<void> {
  const workflowId = ctx.temporal.names.instance(row.uuid);
  const fate = await readFate(ctx.temporal, workflowId);
  if (fate === 'running') return;
  const acting = fate === 'terminated' ? actingAs(ctx, await readEnder(ctx.temporal, workflowId)) : ctx;
  // The new workflow reads the row first, so it needs no wake.
  const current = await transact({ ...acting, wake: () => {} }, async (tx) => {
    const locked = await lockInstance(tx.db, row.uuid);
    if (fate !== 'terminated' || locked.state === 'killed') return locked;
    return transition(tx, locked, { to: 'killed', cause: 'manual', reason: 'its workflow was terminated' });
  });
  if (current.destroyed_at === null) await startRun(ctx.temporal, await describeStart(ctx, current));
}

export function describeStart(ctx: Deps, row: InstanceRow, isLaunch = false): Promise<WorkflowStart> {
  const summary = `${describeRental(row)} on host ${hostName(hostId(row.offer))}`;
  return ctx.instanceWorkflows.describeStart(row.uuid, summary, isLaunch);
}
