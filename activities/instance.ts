import { DroverError } from '../domain/errors.js';
import type { Report, Standing, Verdict } from '../domain/report.js';
import type { Context } from '../operations/context.js';
import { destroyMachine } from '../operations/destroy.js';
import { killBySignal } from '../operations/end.js';
import { findInstance } from '../operations/find-instance.js';
import { resolveRental } from '../operations/rent.js';
import { applyReport } from '../operations/reports.js';
import { currentStanding } from '../operations/standing.js';
import { killOverdue, reviewTimeout } from '../operations/timeouts.js';
import { asActivity } from './wrap.js';

export type KillOrder = { by: 'timer'; revision: number } | { by: 'operator'; reason: unknown };

export interface InstanceActivities {
  rentMachine(uuid: string): Promise<Standing>;
  readStanding(uuid: string): Promise<Standing>;
  applyReport(uuid: string, report: Report): Promise<{ verdict: Verdict; standing: Standing }>;
  reviewTimeout(uuid: string): Promise<{ overdue: boolean; standing: Standing }>;
  killInstance(uuid: string, order: KillOrder): Promise<Standing>;
  destroyMachine(uuid: string): Promise<void>;
}

/** The database may have been restored to before this instance. Its machine is then the operator's to judge. */
const isFinal = (error: unknown): boolean =>
  error instanceof DroverError && (error.kind === 'not_found' || error.kind === 'refused');

export function createInstanceActivities(ctx: Context): InstanceActivities {
  const run = <T>(operation: () => Promise<T>): Promise<T> => asActivity(ctx, operation, isFinal);
  const standingAfter = (operation: () => ReturnType<typeof findInstance>): Promise<Standing> =>
    run(async () => currentStanding(ctx, await operation()));
  return {
    rentMachine: (uuid) => standingAfter(() => resolveRental(ctx, uuid)),
    readStanding: (uuid) => standingAfter(() => findInstance(ctx.db, uuid)),
    applyReport: (uuid, report) => run(() => applyReport(ctx, uuid, report)),
    reviewTimeout: (uuid) => run(() => reviewTimeout(ctx, uuid)),
    killInstance: (uuid, order) =>
      standingAfter(() =>
        order.by === 'timer' ? killOverdue(ctx, uuid, order.revision) : killBySignal(ctx, uuid, order.reason),
      ),
    destroyMachine: (uuid) => run(() => destroyMachine(ctx, uuid)),
  };
}
