import type { InstanceChange, InstanceRow } from '../../adapters/postgres/instances.js';
import type { PowerOrder } from '../../domain/instance/interruptions.js';
import type { Transaction } from '../transaction.js';
import { revise } from './transition.js';

export const orderStamps = (tx: Transaction, order: PowerOrder | null): InstanceChange => ({
  power_order: order,
  power_order_at: order && tx.clock.now(),
});

/** Has the instance's workflow stop or start its machine. `row` must be locked. */
export const orderPower = (
  tx: Transaction,
  row: InstanceRow,
  order: PowerOrder,
  reason: string,
): Promise<InstanceRow> => revise(tx, row, orderStamps(tx, order), reason);
