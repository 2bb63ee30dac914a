import { DroverError } from '../domain/errors.js';
import type { InstanceStatus, Report, Verdict } from '../domain/instance/report.js';
import type { Context } from '../operations/context.js';
import { destroyMachine } from '../operations/instance/destroy.js';
import { killBySignal } from '../operations/instance/end.js';
import { findInstance } from '../operations/instance/find.js';
import { resolveRental } from '../operations/instance/rent.js';
import { applyReport } from '../operations/instance/reports.js';
import { readInstanceStatus } from '../operations/instance/status.js';
import { killOverdue, reviewTimeout } from '../operations/instance/timeouts.js';
import { asActivity } from './wrap.js';

export type KillOrder = { by: 'timer'; revision: number } | { by: 'operator'; reason: unknown };

export interface InstanceActivities {
  rentMachine(uuid: string): Promise<InstanceStatus>;
  readStanding(uuid: string): Promise<InstanceStatus>;
  applyReport(uuid: string, report: Report): Promise<{ verdict: Verdict; standing: InstanceStatus }>;
  reviewTimeout(uuid: string): Promise<{ overdue: boolean; standing: InstanceStatus }>;
  killInstance(uuid: string, order: KillOrder): Promise<InstanceStatus>;
  destroyMachine(uuid: string): Promise<void>;
}

/** The database may have been restored to before this instance. Its machine is then the operator's to judge. */
const isFinal = (error: unknown): boolean =>
  error instanceof DroverError && (error.kind === 'not_found' || error.kind === 'refused');

export function createInstanceActivities(shared: Context): InstanceActivities {
  const ctx = { ...shared, wake: () => {} };
  const run = <T>(operation: () => Promise<T>): Promise<T> => asActivity(ctx, operation, isFinal);
  const standingAfter = (operation: () => ReturnType<typeof findInstance>): Promise<InstanceStatus> =>
    run(async () => readInstanceStatus(ctx, await operation()));
  return {
    rentMachine: (uuid) => standingAfter(() => resolveRental(ctx, uuid)),
    readStanding: (uuid) => standingAfter(() => findInstance(ctx, uuid)),
    applyReport: (uuid, report) => run(() => applyReport(ctx, uuid, report)),
    reviewTimeout: (uuid) => run(() => reviewTimeout(ctx, uuid)),
    killInstance: (uuid, order) =>
      standingAfter(() =>
        order.by === 'timer' ? killOverdue(ctx, uuid, order.revision) : killBySignal(ctx, uuid, order.reason),
      ),
    destroyMachine: (uuid) => run(() => destroyMachine(ctx, uuid)),
  };
}
