import { isHeld } from '../instance/instance.js';
import { isLeaving, isStopped } from '../instance/lifecycle.js';
import { sameValue } from '../instance/spec.js';
import { shownHost } from '../market/offer.js';
import { appraiser } from '../planner/index.js';
import type { Plan, Snapshot } from '../planner/snapshot.js';
import type { SettingKey, Settings } from '../schemas/settings/index.js';
import type { Approval } from './views.js';

/** The fleet's goal and its projected capacity, in proofs an hour. An approval keeps those that it was asked at. */
export interface Capacity {
  goal: number;
  projected: number;
}

export const plannedCapacity = (plan: Plan): Capacity => ({
  goal: plan.goal_proofs_hr,
  projected: plan.projected_proofs_hr,
});

const isShort = ({ goal, projected }: Capacity): boolean => projected < goal;

function whyNeedless(then: Capacity, now: Capacity): string | null {
  if (isShort(now)) return null;
  if (now.goal < then.goal) return 'the goal has fallen, and the fleet meets it';
  return isShort(then) ? 'the fleet meets its goal without it' : null;
}

/**
 * Why a waiting approval has lost its reason, or null while it stands. A launch that was not for a shortfall, such as
 * a cheaper machine or one that the operator asked for, stands until the goal falls.
 */
export function reasonToWithdraw(
  { request, asked_at, is_out_of_bounds, capacity: then }: Approval & { capacity: Capacity },
  now: Capacity,
  snapshot: Snapshot & { config: Settings },
): string | null {
  const { autonomy } = snapshot.config;
  if (request.tool === 'propose_settings') {
    const stale = request.changes.find(({ key, from }) => !sameValue(from, snapshot.config[key as SettingKey]));
    return stale === undefined ? null : `${stale.key} has changed since`;
  }
  if (is_out_of_bounds ? autonomy === 'observe' : autonomy !== 'approve') return `autonomy is now ${autonomy}`;
  if (request.tool === 'launch_instance') return whyNeedless(then, now);
  if (request.tool === 'ban_host') {
    const newer = snapshot.instances.find(
      ({ offer, state, launched_at }) =>
        shownHost(offer) === request.host && !isLeaving(state) && launched_at > asked_at,
    );
    return newer === undefined ? null : `it would also stop ${newer.label}, which was rented since`;
  }
  const instance = snapshot.instances.find(({ uuid }) => uuid === request.uuid);
  if (instance === undefined || isLeaving(instance.state)) return 'the machine is leaving anyway';
  if (isHeld(instance, Date.parse(snapshot.now))) return 'the operator holds the machine';
  if (request.tool === 'replace_instance') return null;
  if (request.tool === 'unpark_instance')
    return instance.state === 'parked' ? whyNeedless(then, now) : 'the machine is no longer parked';
  if (isStopped(instance.state)) return request.tool === 'park_instance' ? 'the machine has stopped anyway' : null;
  const hasTightened = now.projected - now.goal < then.projected - then.goal;
  const without = { ...now, projected: now.projected - appraiser(snapshot).instance(instance).expected_rate };
  return hasTightened && isShort(without) ? 'the fleet now needs the machine' : null;
}
