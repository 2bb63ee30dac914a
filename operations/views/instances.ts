import { readEvents } from '../../adapters/postgres/events.js';
import { type InstanceRow, pageOfInstances, toInstance } from '../../adapters/postgres/instances.js';
import { readCosts } from '../../adapters/postgres/ledger.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { withVitals } from '../../adapters/postgres/vitals.js';
import { deadlineMs } from '../../domain/instance/deadline.js';
import { currentDph } from '../../domain/instance/instance.js';
import { needsReplacing } from '../../domain/instance/spec.js';
import { priceOf } from '../../domain/market/offer.js';
import type { Machine } from '../../domain/market/provider.js';
import { toIso } from '../../domain/time.js';
import { toReleasedInstance } from '../../domain/views/released.js';
import type { InstanceEvent, InstanceView } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { findInstance } from '../instance/find.js';
import { instancePassMark } from '../instance/rent.js';
import { readSettings } from '../settings.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'temporal' | 'temporalUiUrl' | 'webhook' | 'workload'>;

/** People paste this into a shell, so an address that is not plainly one gives no command. */
export function sshCommand(ssh: Machine['ssh'] | undefined): string | null {
  if (ssh == null || !/^[a-z\d][a-z\d.:-]*$/i.test(ssh.host) || !Number.isInteger(ssh.port)) return null;
  const { user = 'root' } = ssh;
  return /^\w[\w.-]*$/.test(user) ? `ssh -p ${ssh.port} ${user}@${ssh.host}` : null;
}

function workflowUrl(ctx: Deps, workflowId: string): string | null {
  const namespace = encodeURIComponent(ctx.temporal.client.options.namespace);
  return ctx.temporalUiUrl && `${ctx.temporalUiUrl}/namespaces/${namespace}/workflows/${workflowId}`;
}

export async function toInstanceViews(ctx: Deps, rows: readonly InstanceRow[]): Promise<InstanceView[]> {
  const uuids = rows.map((row) => row.uuid);
  const [settings, watched, machines, costs] = await Promise.all([
    readSettings(ctx),
    withVitals(ctx.db, rows),
    readMachines(ctx.db, uuids),
    readCosts(ctx.db, uuids, ctx.clock.now()),
  ]);
  return watched.map(({ instance: row, vitals }) => {
    const machine = row.destroyed_at === null ? machines.get(row.uuid) : undefined;
    const dueMs = deadlineMs(row, settings);
    const rate = row.observed_rate ?? vitals.trusted_rate ?? row.bench_rate;
    const workflowId = ctx.temporal.names.instance(row.uuid);
    return {
      ...toReleasedInstance(toInstance(row)),
      runner_id: row.runner_id,
      min_rate: instancePassMark(row, settings),
      quoted_dph: row.quoted_dph,
      launched_by: row.launched_by,
      launch_reason: row.launch_reason,
      deadline_at: dueMs === null ? null : toIso(dueMs),
      drain_reason: row.drain_reason,
      usd_per_proof: rate && row.symptom?.kind !== 'failing' ? priceOf(row) / rate : null,
      current_dph: currentDph(row),
      cost_usd: costs.get(row.uuid)?.usd ?? 0,
      booked_download_usd: costs.get(row.uuid)?.download_usd ?? 0,
      proofs_done: costs.get(row.uuid)?.proofs ?? null,
      proofs_failed: vitals.counted_by === null ? null : vitals.proofs_failed,
      trusted_rate: vitals.trusted_rate,
      vast_status: machine?.status ?? null,
      ssh_command: sshCommand(machine?.ssh),
      image: row.spec.image,
      outdated: needsReplacing(row, settings),
      workflow_id: workflowId,
      workflow_url: workflowUrl(ctx, workflowId),
    };
  });
}

export async function listInstances(
  ctx: Deps,
  page: { limit: number; before?: string | undefined; live?: boolean | undefined },
): Promise<InstanceView[]> {
  const beforeSeq = page.before === undefined ? undefined : (await findInstance(ctx, page.before)).seq;
  return toInstanceViews(ctx, await pageOfInstances(ctx.db, { ...page, beforeSeq }));
}

export async function showInstance(ctx: Deps, instance: string): Promise<InstanceView> {
  const [view] = await toInstanceViews(ctx, [await findInstance(ctx, instance)]);
  return view as InstanceView;
}

export async function readTimeline(ctx: Deps, instance: string): Promise<InstanceEvent[]> {
  return readEvents(ctx.db, (await findInstance(ctx, instance)).uuid);
}
