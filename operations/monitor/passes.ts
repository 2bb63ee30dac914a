import { messageOf } from '../../domain/errors.js';
import { withdrawApprovals } from '../agent/approvals.js';
import { enforceLimits } from '../budget/shedding.js';
import type { Context } from '../context.js';
import { advanceDrains } from '../demand/drains.js';
import { pollDemand } from '../demand/poll.js';
import { killUnhealthy } from '../health/kill-unhealthy.js';
import { watchMachines } from '../market/listing.js';
import { advanceRollout } from '../rollout/advance.js';
import { readSettings } from '../settings.js';
import { watchMoney } from '../spend/watch.js';
import { sampleFleet } from '../views/series.js';
import { expireAlerts, pruneTables } from './housekeeping.js';
import { resendNotifications, superviseWorkflows } from './outbox.js';
import { tendHolds, tendPauses, warnOfFailedLaunches, warnOfSlowDestroys, warnOfUnreachableApi } from './upkeep.js';

/** A step must be safe to repeat, and to run beside any step of another pass. */
type MonitorStep = (ctx: Context) => Promise<void>;

const passes = {
  /** Whatever waits for a market. */
  watchMarket: [watchMachines, advanceRollout, watchMoney],
  /** Only the database and Temporal. */
  tendFleet: [
    enforceLimits,
    superviseWorkflows,
    resendNotifications,
    tendPauses,
    tendHolds,
    withdrawApprovals,
    warnOfFailedLaunches,
    warnOfSlowDestroys,
    warnOfUnreachableApi,
    expireAlerts,
    sampleFleet,
    pruneTables,
  ],
  /** Whatever waits for the source of demand. */
  watchWork: [pollDemand, advanceDrains, killUnhealthy],
} satisfies Record<string, MonitorStep[]>;

export type PassName = keyof typeof passes;

export interface PassResult {
  intervalMs: number;
  /** The steps that failed. */
  failures: string[];
}

/** A step that fails is logged, and does not keep the later ones from running. */
export async function runPass(ctx: Context, name: PassName): Promise<PassResult> {
  const intervalMs = (await readSettings(ctx)).monitor_interval * 1000;
  const steps: MonitorStep[] = passes[name];
  const failures: string[] = [];
  for (const step of steps) {
    try {
      await step(ctx);
    } catch (error) {
      failures.push(step.name);
      ctx.log.warn(`The monitor's ${step.name} failed and will run again: ${messageOf(error)}`);
    }
  }
  return { intervalMs, failures };
}
