import type { Settings } from '../schemas/settings/index.js';

/** The settings that a run's decisions rest on. The operator may change them while the run goes on. */
export type Terms = Pick<Settings, 'autonomy' | 'scaling' | 'target_proofs_hr' | 'min_proofs_hr'>;

export const runTerms = ({ autonomy, scaling, target_proofs_hr, min_proofs_hr }: Settings): Terms => ({
  autonomy,
  scaling,
  target_proofs_hr,
  min_proofs_hr,
});

/** What was decided under `observe` must not be carried out because the operator has just switched to `auto`. */
export function stricterAutonomy(then: Terms, now: Terms): Settings['autonomy'] {
  const either = [then.autonomy, now.autonomy];
  return (['observe', 'approve'] as const).find((autonomy) => either.includes(autonomy)) ?? 'auto';
}

/** Whether going from `from` to `to` may call for less capacity. With the two swapped, it may call for more. */
export function lowersGoal(from: Terms, to: Terms): boolean {
  if (to.target_proofs_hr < from.target_proofs_hr) return true;
  return to.scaling === 'demand' && (from.scaling === 'target' || to.min_proofs_hr < from.min_proofs_hr);
}
