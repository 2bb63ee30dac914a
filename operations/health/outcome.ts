import { instanceBy } from '../../adapters/postgres/instances.js';
import { formatRate, plural } from '../../domain/format.js';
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
  for (const uuid of uuids) rows.push(await instanceBy(ctx.db, 'uuid', uuid));
  // One that recovered and then went for another reason, such as surplus, is no loss.
  const lost = rows.filter((row) => row !== null).filter((row) => isLeaving(row.state) && row.symptom !== null);
  if (lost.length === 0) return { kind: 'recovered' };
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
    `capacity is ${formatRate(plan(snapshot).running_proofs_hr)}`,
  ];
  return { kind: 'lost', text: parts.filter((part) => part !== false).join('; ') };
}
