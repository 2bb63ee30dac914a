import { readMachines } from '../../adapters/postgres/machines.js';
import type { MachineReadings } from '../../domain/views/page-data.js';
import type { Needs } from '../context.js';
import { findInstance } from '../instance/find.js';

/** From the monitor's last listing. A machine that is gone has none. */
export async function machineReadings(ctx: Needs<'markets'>, instance: string): Promise<MachineReadings> {
  const { uuid, market, destroyed_at } = await findInstance(ctx, instance);
  const machine = destroyed_at === null ? (await readMachines(ctx.db, [uuid])).get(uuid) : undefined;
  return ctx.markets.named(market).readings(machine?.fields ?? {});
}
