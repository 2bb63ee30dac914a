import { instanceBy } from '../../adapters/postgres/instances.js';
import { formatRate, plural } from '../../domain/format.js';
import { hasFailed } from '../../domain/health/failures.js';
import { isHeld } from '../../domain/instance/instance.js';
import { isLeaving } from '../../domain/instance/lifecycle.js';
import { plan } from '../../domain/planner/index.js';
import type { Needs } from '../context.js';
import { fleetSnapshot } from '../planner/snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** `pending`: it is too soon to say, because machines are still being destroyed. */
export type Outcome = { kind: 'recovered' | 'pending' } | { kind: 'lost'; text: string };

/** What became of the machines that an alert was about, from their records. */
export async function outcomeFor(ctx: Deps, uuids: readonly string[]): Promise<Outcome> {
  const rows = [];
  for (const uuid of uuids) rows.push((await instanceBy(ctx.db, 'uuid', uuid)) ?? []);
  const members = rows.flat();
  const gone = members.filter(({ state }) => isLeaving(state));
  // One that recovered and then went for another reason, such as surplus, is no loss while others are left.
  const lost = gone.filter((row) => row.symptom !== null || hasFailed(row) || gone.length === members.length);
  // Health does not look at a held machine, so nothing shows that it has recovered.
  const held = members.filter((row) => !isLeaving(row.state) && isHeld(row, ctx.clock.nowMs()));
  if (lost.length + held.length === 0) return { kind: 'recovered' };
  const snapshot = await fleetSnapshot(ctx);
  const { destroy_patience, drain_timeout } = snapshot.config;
  const left = lost.filter(({ destroyed_at }) => destroyed_at === null);
  const isOverdue = ({ state, state_since }: (typeof left)[number]): boolean =>
    ctx.clock.nowMs() - Date.parse(state_since) >
    (destroy_patience + (state === 'draining' ? drain_timeout : 0)) * 1000;
  if (!left.every(isOverdue)) return { kind: 'pending' };
  const parts = [
    left.length < lost.length && `destroyed ${plural(lost.length - left.length, 'machine')}`,
    left.length > 0 && `still trying to destroy ${plural(left.length, 'machine')}`,
    held.length > 0 && `${plural(held.length, 'machine')} put on hold`,
    `capacity is ${formatRate(plan(snapshot).running_proofs_hr)}`,
  ];
  return { kind: 'lost', text: parts.filter((part) => part !== false).join('; ') };
}
