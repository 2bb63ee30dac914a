import { listingFact } from '../../adapters/postgres/facts.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { downMachines } from '../../adapters/postgres/machines.js';
import { withVitals } from '../../adapters/postgres/vitals.js';
import type { Downtime, InstanceWithVitals } from '../../domain/health/symptoms.js';
import type { Needs } from '../context.js';
import type { Reachability } from '../monitor/presence.js';

export type Watched = InstanceWithVitals & { instance: InstanceRow };

/** Each instance with what its machine, its queue and its market have said of it. */
export async function readWatched(
  ctx: Needs<'markets'>,
  rows: readonly InstanceRow[],
  reach: Reachability,
): Promise<Watched[]> {
  const machines = await downMachines(ctx.db);
  const listedAt = new Map<string, string | null | undefined>();
  for (const { name } of machines.size === 0 ? [] : ctx.markets.all) {
    listedAt.set(name, (await listingFact(name).read(ctx.db))?.listed_at);
  }

  function downtime(row: InstanceRow): Downtime | undefined {
    const machine = machines.get(row.uuid);
    if (machine === undefined) return undefined;
    return {
      text: `${ctx.markets.named(row.market).words.title} shows it as ${JSON.stringify(machine.status)}`,
      since: machine.since,
      seconds: Math.max(0, Date.parse(listedAt.get(row.market) ?? machine.since) - Date.parse(machine.since)) / 1000,
      listeningSeconds: reach.absent.length > 0 ? 0 : (ctx.clock.nowMs() - reach.sinceMs) / 1000,
    };
  }
  return (await withVitals(ctx.db, rows)).map((each) => ({ ...each, down: downtime(each.instance) }));
}
