import { fact } from '../../adapters/postgres/facts.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { rolloutStart } from '../../adapters/temporal/rollouts.js';
import { restartRun, type WorkflowStart } from '../../adapters/temporal/runs.js';
import { readRequests } from '../../adapters/temporal/unseen.js';
import { messageOf } from '../../domain/errors.js';
import { cancelledReason } from '../../domain/instance/report.js';
import { hourMs, minuteMs } from '../../domain/time.js';
import { applySignal } from '../agent/signals.js';
import { raiseAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { destroyMachine } from '../instance/destroy.js';
import { applyInstanceSignal, killBySignal } from '../instance/signals.js';
import { describeStart } from '../instance/wake.js';
import { cancelRolloutById } from '../rollout/requests.js';
import { SignalRefused } from '../signals.js';
import { transact } from '../transaction.js';

type Deps = Needs<
  'dataDir' | 'fleet' | 'installation' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'
>;

export type WatchedWorkflow = { workflowId: string } & (
  | { kind: 'agent' | 'monitor' }
  | { kind: 'instance'; row: InstanceRow }
  | { kind: 'rollout'; id: string }
);

const claims = fact<{ runId: string; untilMs: number }[]>('restart_claims');

/** Every worker looks for stalls, and a second restart would end the run that the first has started. */
function claimRestart(ctx: Deps, runId: string): Promise<boolean> {
  return transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const nowMs = tx.clock.nowMs();
    const held = ((await claims.read(tx.db)) ?? []).filter(({ untilMs }) => untilMs > nowMs);
    if (held.some((claim) => claim.runId === runId)) return false;
    await claims.write(tx.db, [...held, { runId, untilMs: nowMs + minuteMs }]);
    return true;
  });
}

/** These only point at rows, or ask for a run, and a new workflow does both anyway. */
const needlessSignals = ['notify', 'nudge', 'runNow', 'wake'];

/** Writes to the rows what people have asked of a run that will never do it. It is safe to repeat. */
async function saveRequests(ctx: Deps, workflow: WatchedWorkflow, runId: string): Promise<void> {
  if (workflow.kind === 'monitor') return;
  const { signals, isCancelled, carriedKill } = await readRequests(ctx.temporal, workflow.workflowId, runId);
  if (workflow.kind === 'rollout') {
    if (isCancelled) await cancelRolloutById(ctx, workflow.id);
    return;
  }
  const uuid = workflow.kind === 'instance' ? workflow.row.uuid : null;
  if (uuid !== null) {
    const kill = signals.find(({ name }) => name === 'kill');
    if (carriedKill?.killReason !== undefined)
      await killBySignal(ctx, uuid, carriedKill.killReason, carriedKill.killedBy);
    else if (isCancelled) await killBySignal(ctx, uuid, cancelledReason);
    else if (kill !== undefined) await killBySignal(ctx, uuid, kill.input, kill.identity);
  }
  for (const signal of signals) {
    if (signal.isSeen || needlessSignals.includes(signal.name) || (uuid !== null && signal.name === 'kill')) continue;
    await (uuid === null ? applySignal(ctx, signal) : applyInstanceSignal(ctx, uuid, signal)).catch(
      (error: unknown) => {
        if (!(error instanceof SignalRefused)) throw error;
      },
    );
  }
}

async function describeRestart(ctx: Deps, workflow: WatchedWorkflow): Promise<WorkflowStart> {
  if (workflow.kind === 'instance') return describeStart(ctx, workflow.row);
  return workflow.kind === 'rollout' ? rolloutStart(ctx.temporal, workflow.id) : ctx.singletons[workflow.kind];
}

/** Replaces a stalled run with one that starts from the rows. An instance keeps its machine, unless it was killed. */
export async function restartStalled(ctx: Deps, workflow: WatchedWorkflow, runId: string, why: string): Promise<void> {
  if (!(await claimRestart(ctx, runId))) return;
  const message = `The workflow ${workflow.workflowId} has stalled: ${why}. drover starts it again from the database, and no machine is lost by that. If it happens again, read its history in the Temporal Web UI, and: drover logs`;
  await raiseAlert(ctx, { key: `stalled:${workflow.kind}`, severity: 'critical', message, expiresInMs: hourMs });
  if (workflow.kind === 'instance' && workflow.row.state === 'killed') {
    // The new run may stall too, so the machine does not wait for it. Nor do the other checks wait for the market.
    const { uuid, label } = workflow.row;
    destroyMachine(ctx, uuid).catch((error: unknown) => ctx.log.info(`${label}: ${messageOf(error)}`));
  }
  await saveRequests(ctx, workflow, runId);
  await restartRun(ctx.temporal, await describeRestart(ctx, workflow));
  // More may have come in the moment before the restart.
  await saveRequests(ctx, workflow, runId);
}
