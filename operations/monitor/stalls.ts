import { fact } from '../../adapters/postgres/facts.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { rolloutFact } from '../../adapters/postgres/rollout.js';
import { describeRun, type RunReport } from '../../adapters/temporal/runs.js';
import { forEachDespiteFailures } from '../../domain/errors.js';
import { type WorkflowKind, whyStalled } from '../../domain/monitor/stalls.js';
import { minuteMs } from '../../domain/time.js';
import { type NewAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { wakeInstance } from '../instance/wake.js';
import { isMonitorLate } from './pass-records.js';
import { workerSinceMs } from './presence.js';
import { restartStalled, type WatchedWorkflow } from './restart.js';

type Deps = Needs<
  'dataDir' | 'fleet' | 'installation' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'
>;

/** The workflows that have stalled, or whose step keeps failing, and that have not yet been seen to work again. */
export const stalledFact = fact<{ workflowId: string; kind: WorkflowKind }[]>('stalled_workflows');

/** Each check asks about this many instances that give cause for doubt, and as many of the others, in turn. */
const instancesPerCheck = 10;
const alertPrefix = 'failing_step:';
const doubtAfterMs = 5000;
/** Steps are retried without end. This many attempts take half a minute or more. */
const failingAttempts = 10;
/** Waiting is no failure, and a market that does not answer has alerts of its own. */
const expectedFailures = ['NotYet', 'ProviderError'];

/** A new run would fail at the same step, so this only tells the operator. */
function describeFailingStep({ kind, workflowId }: WatchedWorkflow, { activity }: RunReport): NewAlert | null {
  if (activity === null || activity.attempt < failingAttempts) return null;
  if (expectedFailures.includes(activity.failureType)) return null;
  const message = `The workflow ${workflowId} cannot go on, because its step ${activity.name} keeps failing: ${activity.failure} See: drover logs`;
  return { key: alertPrefix + kind, severity: 'critical', message };
}

/**
 * Finds workflows that no longer move, and starts them again from their rows. It runs outside Temporal, since the
 * monitor may be one of them.
 */
export class StallWatch {
  private turn = 0;
  private monitorRestartedMs = 0;

  constructor(private readonly ctx: Deps) {}

  async check(): Promise<void> {
    const { ctx } = this;
    const sinceMs = await workerSinceMs(ctx);
    if (sinceMs === null) return;
    const before = (await stalledFact.read(ctx.db)) ?? [];
    const wasStalled = (workflowId: string): boolean => before.some((each) => each.workflowId === workflowId);

    const stalled: typeof before = [];
    const alerts: NewAlert[] = [];
    const remedies: (() => Promise<void>)[] = [];
    try {
      await forEachDespiteFailures(await this.choose(wasStalled), async (workflow) => {
        const { workflowId, kind } = workflow;
        const run = await describeRun(ctx.temporal, workflowId).catch((error: unknown) => {
          // A workflow that cannot be seen has not been seen to work.
          if (wasStalled(workflowId)) stalled.push({ workflowId, kind });
          throw error;
        });
        if (run.fate !== 'running') return;
        const why = await this.judge(workflow, run, sinceMs);
        const alert = describeFailingStep(workflow, run);
        const isUnproven = wasStalled(workflowId) && (!run.hasBegun || (run.task?.failures ?? 0) > 0);
        if (why !== null || alert !== null || isUnproven) stalled.push({ workflowId, kind });
        if (alert !== null) alerts.push(alert);
        remedies.push(() => (why === null ? this.remindOfKill(workflow, run) : this.restart(workflow, run, why)));
      });
    } finally {
      if (stalled.length + before.length > 0) {
        await stalledFact.write(ctx.db, stalled);
        for (const alert of alerts) await raiseAlert(ctx, alert);
        await resolveAlert(ctx, { prefix: alertPrefix, except: stalled.map(({ kind }) => alertPrefix + kind) });
      }
      await forEachDespiteFailures(remedies, (remedy) => remedy());
    }
  }

  private async choose(wasStalled: (workflowId: string) => boolean): Promise<WatchedWorkflow[]> {
    const { db, clock, temporal } = this.ctx;
    const { names } = temporal;
    const [rows, rollout] = [await billingInstances(db), await rolloutFact.read(db)];
    const instances = rows.map((row) => ({ kind: 'instance', workflowId: names.instance(row.uuid), row }) as const);
    const isOld = (at: string | null): boolean => at !== null && clock.nowMs() - Date.parse(at) > doubtAfterMs;
    const doubtful = instances.filter(
      ({ row, workflowId }) => wasStalled(workflowId) || isOld(row.killed_at) || isOld(row.unacknowledged_since),
    );
    const from = this.turn++ * instancesPerCheck;
    const inTurn = (all: WatchedWorkflow[]): WatchedWorkflow[] =>
      all.slice(0, instancesPerCheck).flatMap((_each, index) => all[(from + index) % all.length] ?? []);
    return [
      { kind: 'monitor', workflowId: names.monitor },
      { kind: 'agent', workflowId: names.agent },
      ...(rollout?.state === 'active'
        ? [{ kind: 'rollout', workflowId: names.rollout(rollout.id), id: rollout.id } as const]
        : []),
      ...new Set([...inTurn(doubtful), ...inTurn(instances)]),
    ];
  }

  private async judge(workflow: WatchedWorkflow, { task }: RunReport, sinceMs: number): Promise<string | null> {
    const row = workflow.kind === 'instance' ? workflow.row : null;
    const unread = row?.unacknowledged_since;
    const signs = {
      task,
      unreadSinceMs: unread == null ? null : Date.parse(unread),
      isUrgent: row?.state === 'killed',
    };
    const why = whyStalled(signs, sinceMs, this.ctx.clock.nowMs());
    if (why !== null || workflow.kind !== 'monitor') return why;
    const isLate = await isMonitorLate(this.ctx, Math.max(sinceMs, this.monitorRestartedMs + minuteMs));
    return isLate ? 'it has stopped enforcing the limits' : null;
  }

  private async restart(workflow: WatchedWorkflow, { runId }: RunReport, why: string): Promise<void> {
    await restartStalled(this.ctx, workflow, runId, why);
    if (workflow.kind === 'monitor') this.monitorRestartedMs = this.ctx.clock.nowMs();
  }

  /** An activity that its workflow had given up on can record a kill, and the workflow then waits on without knowing. */
  private async remindOfKill(workflow: WatchedWorkflow, { task, activity }: RunReport): Promise<void> {
    if (workflow.kind !== 'instance' || workflow.row.kill_reason === null || task !== null || activity !== null) return;
    await wakeInstance(this.ctx, { row: workflow.row, reason: workflow.row.kill_reason });
  }
}
