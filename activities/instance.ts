import type { QueuedSignal, SignalOutcome } from '../domain/agent/steps.js';
import { DroverError } from '../domain/errors.js';
import type { InstanceStatus, Report, Ruling } from '../domain/instance/report.js';
import { type Context, logging } from '../operations/context.js';
import { destroyMachine } from '../operations/instance/destroy.js';
import { findInstance } from '../operations/instance/find.js';
import { switchPower } from '../operations/instance/power.js';
import { findRentedMachine, resolveRental, sendCreate } from '../operations/instance/rent.js';
import { applyReport } from '../operations/instance/reports.js';
import { applyInstanceSignal, killBySignal } from '../operations/instance/signals.js';
import { acknowledgeLaunch, acknowledgeStatus } from '../operations/instance/status.js';
import { killOverdue, reviewTimeout } from '../operations/instance/timeouts.js';
import { asActivity } from './wrap.js';

export type KillOrder = { by: 'timer'; revision: number } | { by: 'operator'; reason: unknown; identity?: string };

/** Each answers with the instance's status, and all but `applyReport` thereby acknowledge its revision. */
export interface InstanceActivities {
  sendCreate(uuid: string): Promise<InstanceStatus>;
  findMachine(uuid: string): Promise<InstanceStatus>;
  readInstance(uuid: string): Promise<InstanceStatus>;
  applyReport(uuid: string, report: Report): Promise<Ruling>;
  reviewTimeout(uuid: string): Promise<{ overdue: boolean; why?: string; standing: InstanceStatus }>;
  killInstance(uuid: string, order: KillOrder): Promise<InstanceStatus>;
  switchPower(uuid: string): Promise<InstanceStatus>;
  destroyMachine(uuid: string): Promise<InstanceStatus>;
  /** Answers with what it came to, in place of the status. */
  applyInstanceSignal(uuid: string, signal: QueuedSignal): Promise<SignalOutcome>;
  /** For the runs that drover 0.1.0 began. */
  rentMachine(uuid: string): Promise<InstanceStatus>;
  readStanding(uuid: string): Promise<InstanceStatus>;
}

/** The database may have been restored to before this instance. Its machine is then the operator's to judge. */
const isFinal = (error: unknown): boolean =>
  error instanceof DroverError && (error.kind === 'not_found' || error.kind === 'refused');

export function createInstanceActivities(shared: Context): InstanceActivities {
  /** The workflow learns of its own changes from the result, so they wake only other workflows. */
  function run<T>(uuid: string, operation: (ctx: Context) => Promise<T>): Promise<T> {
    const wake: Context['wake'] = (changes) => shared.wake(changes.filter(({ row }) => row.uuid !== uuid));
    return asActivity(shared, () => operation(logging({ ...shared, wake }, { instance: uuid })), isFinal);
  }
  const statusAfter = (
    uuid: string,
    operation: (ctx: Context, uuid: string) => ReturnType<typeof findInstance>,
  ): Promise<InstanceStatus> => run(uuid, async (ctx) => acknowledgeStatus(ctx, await operation(ctx, uuid)));

  return {
    sendCreate: (uuid) =>
      statusAfter(uuid, async (ctx) => {
        await acknowledgeLaunch(ctx, uuid);
        return sendCreate(ctx, uuid);
      }),
    findMachine: (uuid) => statusAfter(uuid, findRentedMachine),
    readInstance: (uuid) => statusAfter(uuid, findInstance),
    applyReport: (uuid, report) => run(uuid, (ctx) => applyReport(ctx, uuid, report)),
    reviewTimeout: (uuid) =>
      run(uuid, async (ctx) => {
        const { row, ...review } = await reviewTimeout(ctx, uuid);
        return { ...review, standing: await acknowledgeStatus(ctx, row) };
      }),
    killInstance: (uuid, order) =>
      statusAfter(uuid, (ctx) =>
        order.by === 'timer'
          ? killOverdue(ctx, uuid, order.revision)
          : killBySignal(ctx, uuid, order.reason, order.identity),
      ),
    switchPower: (uuid) => statusAfter(uuid, switchPower),
    destroyMachine: (uuid) => statusAfter(uuid, destroyMachine),
    applyInstanceSignal: (uuid, signal) =>
      asActivity(shared, () => applyInstanceSignal(logging(shared, { instance: uuid }), uuid, signal), isFinal),
    rentMachine: (uuid) => statusAfter(uuid, resolveRental),
    readStanding: (uuid) => statusAfter(uuid, findInstance),
  };
}
