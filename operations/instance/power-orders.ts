import type { InstanceChange, InstanceRow } from '../../adapters/postgres/instances.js';
import type { PowerOrder } from '../../domain/instance/interruptions.js';
import type { Transaction } from '../transaction.js';
import { revise } from './transition.js';

export const orderStamps = (tx: Transaction, order: PowerOrder | null): InstanceChange => ({
  power_order: order,
  power_order_at: order && tx.clock.now(),
  parking: order === 'stop',
});

/** Has the instance's workflow stop or start its machine. `row` must be locked. */
export const orderPower = (
  tx: Transaction,
  row: InstanceRow,
  order: PowerOrder,
  reason: string,
): Promise<InstanceRow> => revise(tx, row, orderStamps(tx, order), reason);

/** Has a start that did not happen stopped again, since the market may have queued it. */
export const takeBack = (tx: Transaction, row: InstanceRow, reason: string): Promise<InstanceRow> =>
  revise(tx, row, { ...orderStamps(tx, 'stop'), unpark_refused_at: tx.clock.now() }, reason);
