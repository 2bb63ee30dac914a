import { messageOf } from '../../domain/errors.js';
import type { Context } from '../context.js';
import { pollDemand } from '../demand.js';
import { advanceDrains } from '../drains.js';
import { killUnhealthy } from '../health/cull.js';
import { watchMoney } from '../money/watch.js';
import { advanceRollout } from '../rollout/advance.js';
import { sampleFleet } from '../series.js';
import { readSettings } from '../settings.js';
import { expireAlerts, pruneTables } from './housekeeping.js';
import { enforceLimits } from './limits.js';
import { watchMachines } from './machines.js';
import { resendNotifications, superviseWorkflows } from './outbox.js';
import { tendHolds, tendPauses, warnOfFailedLaunches, warnOfSlowDestroys, warnOfUnreachableApi } from './upkeep.js';

/** A step must be safe to repeat, and to run beside any step of another pass. */
type Step = (ctx: Context) => Promise<void>;

const passes = {
  /** Whatever waits for Vast. */
  watchMarket: [watchMachines, advanceRollout, watchMoney],
  /** Only the database and Temporal. */
  tendFleet: [
    enforceLimits,
    superviseWorkflows,
    resendNotifications,
    tendPauses,
    tendHolds,
    warnOfFailedLaunches,
    warnOfSlowDestroys,
    warnOfUnreachableApi,
    expireAlerts,
    sampleFleet,
    pruneTables,
  ],
  /** Whatever waits for the source of demand. */
  watchWork: [pollDemand, advanceDrains, killUnhealthy],
} satisfies Record<string, Step[]>;

export type PassName = keyof typeof passes;

export interface PassResult {
  intervalMs: number;
  /** The steps that failed. */
  failures: string[];
}

/** A step that fails is logged, and does not keep the later ones from running. */
export async function runPass(ctx: Context, name: PassName): Promise<PassResult> {
  const intervalMs = (await readSettings(ctx)).monitor_interval * 1000;
  const steps: Step[] = passes[name];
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
