import { listingFact } from '../../adapters/postgres/facts.js';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { downMachines } from '../../adapters/postgres/machines.js';
import { withVitals } from '../../adapters/postgres/vitals.js';
import type { Downtime, InstanceWithVitals, Symptom } from '../../domain/health/symptoms.js';
import { graceAfterOutageMs } from '../../domain/instance/deadline.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Needs } from '../context.js';
import type { Reachability } from '../monitor/presence.js';

export type Watched = InstanceWithVitals & { instance: InstanceRow };

export interface Belief {
  /** Machines have been able to reach drover for long enough to have done so. */
  hasListened: boolean;
  isBelieved(symptom: Symptom, watched: InstanceWithVitals): boolean;
}

/** During drover's own outage, and soon after it, only what the market and the queue say of a machine can be believed. */
export function beliefAfter(reach: Reachability, settings: Settings, nowMs: number): Belief {
  const hasListened =
    reach.absent.length === 0 && nowMs >= reach.sinceMs + graceAfterOutageMs(settings.heartbeat_timeout);
  return {
    hasListened,
    isBelieved: ({ kind }, { vitals }) =>
      hasListened || kind === 'down' || (vitals.counted_by === 'queue' && (kind === 'failing' || kind === 'slow')),
  };
}

/** Each instance with what its machine, its queue and its market have said of it. */
export async function readWatched(
  ctx: Needs<'markets'>,
  rows: readonly InstanceRow[],
  reach: Reachability,
): Promise<Watched[]> {
  const machines = await downMachines(ctx.db);
  const listedAt = new Map<string, string | null | undefined>();
  for (const { name } of machines.size === 0 ? [] : ctx.markets.known) {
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
