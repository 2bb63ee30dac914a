import { fact } from '../../adapters/postgres/facts.js';
import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { rolloutFact } from '../../adapters/postgres/rollout.js';
import { restartRun } from '../../adapters/temporal/restart.js';
import { rolloutStart } from '../../adapters/temporal/rollouts.js';
import { describeRun, type RunReport, type WorkflowStart } from '../../adapters/temporal/runs.js';
import { forEachDespiteFailures, messageOf } from '../../domain/errors.js';
import { type WorkflowKind, whyStalled } from '../../domain/monitor/stalls.js';
import { hourMs, minuteMs } from '../../domain/time.js';
import { keepAlerts, raiseAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';
import { destroyMachine } from '../instance/destroy.js';
import { describeStart } from '../instance/wake.js';
import { isMonitorLate } from './pass-records.js';
import { workerSinceMs } from './presence.js';

/** The workflows that have stalled and have not yet been seen to work again. */
export const stalledFact = fact<{ workflowId: string; kind: WorkflowKind }[]>('stalled_workflows');

interface Watched {
  kind: WorkflowKind;
  workflowId: string;
  describeStart(): Promise<WorkflowStart>;
  row?: InstanceRow;
}

/** Each check asks about this many instances that give cause for doubt, and as many of the others, in turn. */
const instancesPerCheck = 10;
const doubtAfterMs = 5000;
/** The agent's bookkeeping is retried without end. This many attempts take over a minute. */
const failingAttempts = 15;

/**
 * Finds workflows that no longer move, and starts them again from their rows. It runs outside Temporal, since the
 * monitor may be one of them.
 */
export class StallWatch {
  private turn = 0;
  private monitorRestartedMs = 0;

  constructor(private readonly ctx: Context) {}

  async check(): Promise<void> {
    const { ctx } = this;
    const sinceMs = await workerSinceMs(ctx);
    if (sinceMs === null) return;
    const before = (await stalledFact.read(ctx.db)) ?? [];
    const wasStalled = (workflowId: string): boolean => before.some((each) => each.workflowId === workflowId);

    const stalled: typeof before = [];
    const restarts: (() => Promise<void>)[] = [];
    try {
      await forEachDespiteFailures(await this.choose(wasStalled), async (watched) => {
        const { workflowId, kind } = watched;
        const run = await describeRun(ctx.temporal, workflowId);
        if (run.fate !== 'running') return;
        const why = await this.judge(watched, run, sinceMs);
        const isUnproven = wasStalled(workflowId) && (!run.hasBegun || (run.task?.failures ?? 0) > 0);
        const isStepFailing = kind === 'agent' && (await this.warnOfFailingStep(run));
        if (why !== null || isUnproven || isStepFailing) stalled.push({ workflowId, kind });
        if (why !== null) restarts.push(() => this.restart(watched, run, why));
      });
    } finally {
      if (stalled.length + before.length > 0) await stalledFact.write(ctx.db, stalled);
      await forEachDespiteFailures(restarts, (restart) => restart());
    }
  }

  private async choose(wasStalled: (workflowId: string) => boolean): Promise<Watched[]> {
    const { ctx } = this;
    const [rows, rollout] = [await billingInstances(ctx.db), await rolloutFact.read(ctx.db)];
    const instances = rows.map((row): Watched => {
      const workflowId = ctx.temporal.names.instance(row.uuid);
      return { kind: 'instance', workflowId, row, describeStart: () => describeStart(ctx, row) };
    });
    const isOld = (at: string | null | undefined): boolean =>
      at != null && ctx.clock.nowMs() - Date.parse(at) > doubtAfterMs;
    const doubtful = instances.filter(
      ({ row, workflowId }) => wasStalled(workflowId) || isOld(row?.killed_at) || isOld(row?.unacknowledged_since),
    );
    const from = this.turn++ * instancesPerCheck;
    const inTurn = (all: Watched[]): Watched[] =>
      all.slice(0, instancesPerCheck).flatMap((_each, index) => all[(from + index) % all.length] ?? []);

    const single = (kind: WorkflowKind, start: WorkflowStart): Watched => ({
      kind,
      workflowId: start.workflowId,
      describeStart: async () => start,
    });
    return [
      single('monitor', ctx.singletons.monitor),
      single('agent', ctx.singletons.agent),
      ...(rollout?.state === 'active' ? [single('rollout', rolloutStart(ctx.temporal, rollout.id))] : []),
      ...new Set([...inTurn(doubtful), ...inTurn(instances)]),
    ];
  }

  private async judge({ kind, row }: Watched, { task }: RunReport, sinceMs: number): Promise<string | null> {
    const unread = row?.unacknowledged_since;
    const signs = {
      task,
      unreadSinceMs: unread == null ? null : Date.parse(unread),
      isUrgent: row?.state === 'killed',
    };
    const why = whyStalled(signs, sinceMs, this.ctx.clock.nowMs());
    if (why !== null || kind !== 'monitor') return why;
    const isLate = await isMonitorLate(this.ctx, Math.max(sinceMs, this.monitorRestartedMs + minuteMs));
    return isLate ? 'it has stopped enforcing the limits' : null;
  }

  private async restart({ kind, workflowId, row, describeStart }: Watched, run: RunReport, why: string): Promise<void> {
    const { ctx } = this;
    const message = `The workflow ${workflowId} has stalled: ${why}. drover starts it again from the database, and no machine is lost by that. If it happens again, read its history in the Temporal Web UI, and: drover logs`;
    await raiseAlert(ctx, { key: `stalled:${kind}`, severity: 'critical', message, expiresInMs: hourMs });
    if (row?.state === 'killed') {
      // The new run may stall too, so the machine does not wait for it. Nor do the other checks wait for the market.
      destroyMachine(ctx, row.uuid).catch((error: unknown) => ctx.log.info(`${row.label}: ${messageOf(error)}`));
    }
    await restartRun(ctx.temporal, await describeStart(), run.runId);
    if (kind === 'monitor') this.monitorRestartedMs = ctx.clock.nowMs();
  }

  /** A new run would fail at the same step, so this only tells the operator. */
  private async warnOfFailingStep({ activity }: RunReport): Promise<boolean> {
    const key = 'agent_step';
    const isFailing = activity !== null && activity.attempt >= failingAttempts;
    const message = `The agent decides nothing, because its step ${activity?.name} keeps failing: ${activity?.failure} See: drover logs`;
    await keepAlerts(this.ctx, key, isFailing ? [{ key, severity: 'critical', message }] : []);
    return isFailing;
  }
}
