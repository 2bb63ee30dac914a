import { failedEarly } from '../health/failures.js';
import { type Instance, isBilling, isHeld, isServing, wasNeverRented, wasWithdrawn } from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import type { Settings } from '../schemas/settings/index.js';
import type { RolloutStep } from './rollout.js';

/** One replacement, as the instances stand. */
export interface Handover {
  old: Instance;
  /** False once the settings are again those that `old` was launched with. */
  isWanted: boolean;
  replacement: Instance | null;
  refusals: number;
  isFrozen: boolean;
}

export type RolloutMove =
  | { kind: 'launch' }
  | { kind: 'try_another_offer'; after: 'refusals' | 'withdrawals' }
  | { kind: 'wait'; step: RolloutStep; note: string }
  | { kind: 'drain'; by: Instance }
  | { kind: 'replaced'; by: Instance }
  | { kind: 'skip'; why: string }
  | { kind: 'halt'; failed: Instance };

/** An offer is often taken between the search and the create, which says nothing about the new image. */
const mostRefusals = 5;

/** A replacement that dies within its probation shows a fault of the new image, although it had reached `running`. */
export const diedOnProbation = (instance: Instance, settings: Settings): boolean =>
  instance.running_at !== null && failedEarly(instance, settings);

function reasonToKeep({ old, isWanted }: Handover, nowMs: number): string | null {
  if (isLeaving(old.state)) return null;
  if (isHeld(old, nowMs)) return 'it is held';
  return isWanted ? null : 'it is not outdated any more';
}

/** What a rollout does next. An old machine is drained only while its replacement is running. */
export function nextMove(handover: Handover, nowMs: number): RolloutMove {
  const { old, replacement } = handover;
  const why = reasonToKeep(handover, nowMs);
  if (why !== null) return { kind: 'skip', why };
  if (replacement === null) return isLeaving(old.state) ? { kind: 'skip', why: 'it has ended' } : { kind: 'launch' };

  if (replacement.running_at !== null && isLeaving(old.state)) {
    // The next launch may need the budget that the old machine holds.
    return isBilling(old)
      ? { kind: 'wait', step: 'drain', note: `${replacement.label} is running, and ${old.label} is on its way out` }
      : { kind: 'replaced', by: replacement };
  }
  if (wasWithdrawn(replacement)) return { kind: 'try_another_offer', after: 'withdrawals' };
  if (isLeaving(replacement.state)) {
    const wasRefused = wasNeverRented(replacement) && replacement.kill_cause === 'rent_failed';
    return wasRefused && handover.refusals + 1 < mostRefusals
      ? { kind: 'try_another_offer', after: 'refusals' }
      : { kind: 'halt', failed: replacement };
  }
  const step = replacement.market_id === null ? 'rent' : 'prove';
  const waitFor = (what: string): RolloutMove => ({ kind: 'wait', step, note: `${old.label} drains once ${what}` });
  if (replacement.state !== 'running') return waitFor(`${replacement.label}, now ${replacement.state}, is running`);
  if (!isServing(replacement, nowMs)) return waitFor(`the hold on ${replacement.label} ends`);
  return handover.isFrozen ? waitFor('the pause ends') : { kind: 'drain', by: replacement };
}
