import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../domain/errors.js';
import { formatDuration, oneLine } from '../../domain/format.js';
import { ProviderError } from '../../domain/market/provider.js';
import { minuteMs } from '../../domain/time.js';
import { withdrawApprovals } from '../agent/approvals.js';
import { expireAlerts } from '../alerts/alerts.js';
import { enforceLimits } from '../budget/shedding.js';
import type { Needs } from '../context.js';
import { advanceDrains } from '../demand/drains.js';
import { pollDemand } from '../demand/poll.js';
import { killUnhealthy } from '../health/kill-unhealthy.js';
import { probeNodeUrl } from '../health/node-url.js';
import { warnOfShortfall } from '../health/shortfall.js';
import { endContracts } from '../market/contracts.js';
import { watchMachines } from '../market/listing.js';
import { superviseRollout } from '../rollout/requests.js';
import { readSettings } from '../settings.js';
import { watchMoney } from '../spend/watch.js';
import { advanceTrials, lookUpTrial } from '../trial/advance.js';
import { sampleFleet } from '../views/series.js';
import { warnOfFailedLaunches } from './failed-launches.js';
import { pruneTables } from './housekeeping.js';
import { resendNotifications, restoreLostWorkflows } from './outbox.js';
import { type PassName, recordPass, type StepFailure } from './pass-records.js';
import { followSchedule } from './schedule.js';
import { warnOfSharedQueue } from './shared-queue.js';
import { tendHolds, tendPauses, warnOfSlowDestroys, warnOfUnreachableApi } from './upkeep.js';

type Deps = Needs<
  | 'databaseId'
  | 'dataDir'
  | 'fleet'
  | 'installation'
  | 'instanceWorkflows'
  | 'markets'
  | 'node'
  | 'temporal'
  | 'webhook'
  | 'workload'
>;

/** A step must be safe to repeat, and to run beside any step of another pass. */
type MonitorStep = (ctx: Deps) => Promise<void>;

interface Pass {
  steps: MonitorStep[];
  /** A step that takes longer has stalled, and the pass goes on without it. */
  stepLimitMs: number;
}

const passes: Record<PassName, Pass> = {
  /** Whatever waits for a market. */
  watchMarket: { steps: [watchMachines, lookUpTrial, watchMoney], stepLimitMs: 10 * minuteMs },
  /** Only the database and Temporal. */
  tendFleet: {
    steps: [
      enforceLimits,
      followSchedule,
      endContracts,
      restoreLostWorkflows,
      superviseRollout,
      resendNotifications,
      tendPauses,
      advanceTrials,
      tendHolds,
      withdrawApprovals,
      warnOfFailedLaunches,
      warnOfSlowDestroys,
      warnOfUnreachableApi,
      warnOfSharedQueue,
      expireAlerts,
      sampleFleet,
      pruneTables,
    ],
    stepLimitMs: minuteMs,
  },
  /** Whatever waits for the node URL or the source of demand. */
  watchWork: {
    steps: [probeNodeUrl, pollDemand, advanceDrains, killUnhealthy, warnOfShortfall],
    stepLimitMs: 5 * minuteMs,
  },
};

export type { PassName };

export interface PassResult {
  intervalMs: number;
}

/** Runs the passes in one process. No step runs twice at once: a pass that finds its step under way waits for that. */
export class Monitor {
  private readonly underWay = new Map<MonitorStep, { done: Promise<void>; startedMs: number }>();

  constructor(private readonly ctx: Deps) {}

  /**
   * A step that fails does not keep the later ones from running, but the pass then fails with its name. Once the
   * workflow has given the pass up, `abandoned` ends it before its next step.
   */
  async run(name: PassName, abandoned?: AbortSignal): Promise<PassResult> {
    const intervalMs = (await readSettings(this.ctx)).monitor_interval * 1000;
    const { steps, stepLimitMs } = passes[name];
    const failures: StepFailure[] = [];
    for (const step of steps) {
      abandoned?.throwIfAborted();
      await this.take(step, stepLimitMs).catch((error: unknown) => {
        const message = oneLine(this.ctx.redact(messageOf(error)), 300);
        failures.push({ step: step.name, message, isMarketFault: error instanceof ProviderError });
      });
    }
    await recordPass(this.ctx, name, failures, intervalMs);
    if (failures.length === 0) return { intervalMs };
    throw new Error(failures.map(({ step, message }) => `${step} failed: ${message}`).join(' '));
  }

  private async take(step: MonitorStep, limitMs: number): Promise<void> {
    const { clock } = this.ctx;
    const running = this.underWay.get(step) ?? {
      startedMs: clock.nowMs(),
      done: step(this.ctx).finally(() => this.underWay.delete(step)),
    };
    this.underWay.set(step, running);

    const timer = new AbortController();
    const leftMs = Math.max(0, running.startedMs + limitMs - clock.nowMs());
    const stalled = sleep(leftMs, null, { signal: timer.signal }).then(() => {
      throw new Error(`It has not finished in ${formatDuration(limitMs / 1000)}.`);
    });
    await Promise.race([running.done, stalled]).finally(() => timer.abort());
  }
}
