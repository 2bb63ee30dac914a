import { nodeUrlFact } from '../../adapters/postgres/facts.js';
import { markPresent, presences, type Role } from '../../adapters/postgres/presence.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import type { Needs } from '../context.js';

export type { Role };

export const beatMs = 1000;
/** A longer silence of all processes of one role is an outage. */
const outageGapMs = 8000;

/** Says that this process can take reports. A first beat that follows none from a twin ends an outage, however short. */
export async function beat(ctx: Needs<'temporal'>, role: Role, isFirst: boolean): Promise<void> {
  await pingTemporal(ctx.temporal);
  await markPresent(ctx.db, role, ctx.clock.nowMs(), isFirst ? 1.5 * beatMs : outageGapMs);
}

export interface Reachability {
  /** The roles that no process fills now, and the node URL if that is down. While there is one, machines cannot report. */
  absent: (Role | 'node_url')[];
  /** When the last outage ended: of the node URL, the node API, the workers, Temporal or the database. */
  sinceMs: number;
}

async function presentRoles(ctx: Needs<'temporal'>): ReturnType<typeof presences> {
  return (await presences(ctx.db)).filter((each) => ctx.clock.nowMs() - Date.parse(each.seen_at) <= outageGapMs);
}

export async function reachability(ctx: Needs<'temporal'>): Promise<Reachability> {
  const present = await presentRoles(ctx);
  const nodeUrl = await nodeUrlFact.read(ctx.db);
  const absent = (['api', 'worker'] as const).filter((role) => !present.some((each) => each.role === role));
  return {
    absent: nodeUrl?.is_down ? [...absent, 'node_url'] : absent,
    sinceMs: Math.max(nodeUrl?.recovered_ms ?? 0, ...present.map((each) => Date.parse(each.up_since))),
  };
}

/** Since when some worker has been up without a break, or null when none is. */
export async function workerSinceMs(ctx: Needs<'temporal'>): Promise<number | null> {
  const worker = (await presentRoles(ctx)).find(({ role }) => role === 'worker');
  return worker === undefined ? null : Date.parse(worker.up_since);
}
