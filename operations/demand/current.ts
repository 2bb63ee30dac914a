import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { type Demand, noDemand } from '../../domain/demand/demand.js';
import type { Workload } from '../../domain/demand/workload.js';
import type { Needs } from '../context.js';

/** Without a source it holds `noDemand`, and only times the counting of the machines' own tasks. */
export const demandFact = fact<{ demand: Demand; tried_ms: number; fresh_until_ms: number }>('demand');

export const unread = ({ source }: Workload): Demand => ({ ...noDemand, source, stale: true });

/** Demand as the monitor last read it. It never calls the source, so it may run in a transaction. */
export async function currentDemand(ctx: Needs<'workload'>, db: Db = ctx.db): Promise<Demand> {
  const stored = await demandFact.read(db);
  if (stored?.demand.source == null) return ctx.workload === null ? noDemand : unread(ctx.workload);
  const stale = stored.demand.stale || ctx.clock.nowMs() > stored.fresh_until_ms;
  return { outside_proofs_hr: 0, ...stored.demand, stale };
}
