import { failedEarly } from '../health/failures.js';
import type { Proof } from '../health/proof.js';
import { type Instance, isBilling, isHeld, isServing, wasNeverRented, wasWithdrawn } from '../instance/instance.js';
import { isLeaving, isStopped } from '../instance/lifecycle.js';
import type { Settings } from '../schemas/settings/index.js';
import type { RolloutStep } from './rollout.js';

export type Replacement = Instance & {
  drain_reason?: string | null;
  /** Set once it is running. */
  proof?: Proof | undefined;
};

/** The replacing of one machine, as the instances stand. */
export interface Handover {
  old: Instance;
  /** False once the settings are again those that `old` was launched with. */
  isWanted: boolean;
  /** Every launch that has been made for it, oldest first. */
  launches: readonly Replacement[];
  /** They would leave the fleet short of its goal without `old`. */
  isShort: boolean;
  isFrozen: boolean;
}

export type RolloutMove =
  | { kind: 'launch' }
  | { kind: 'wait'; step: RolloutStep; note: string }
  | { kind: 'drain' | 'replaced'; by: [Instance, ...Instance[]] }
  | { kind: 'skip' | 'discard'; why: string }
  | { kind: 'halt'; failed: Instance; why: string };

/** An offer is often taken between the search and the create, which says nothing about the new image. */
const mostRefusals = 5;

const wasRefused = (launch: Instance): boolean => wasNeverRented(launch) && launch.kill_cause === 'rent_failed';

/** Those since the last launch that got a machine. */
export const countRefusals = (launches: readonly Instance[]): number =>
  launches.slice(launches.findLastIndex(({ market_id }) => market_id !== null) + 1).filter(wasRefused).length;

/** A replacement that dies within its probation shows a fault of the new image, although it had reached `running`. */
export const diedOnProbation = (instance: Instance, settings: Settings): boolean =>
  instance.running_at !== null && failedEarly(instance, settings.probation * 1000);

export const haltFor = (failed: Replacement): RolloutMove & { kind: 'halt' } => ({
  kind: 'halt',
  failed,
  why: `ended: ${failed.kill_reason ?? failed.drain_reason}`,
});

export const labelsOf = (instances: readonly { label: string }[]): string =>
  instances.map(({ label }) => label).join(', ');

function reasonToKeep({ old, isWanted }: Handover, nowMs: number): string | null {
  if (isLeaving(old.state) && !old.parking) return null;
  if (isHeld(old, nowMs)) return 'it is held';
  return isWanted ? null : 'it is not outdated any more';
}

const hasTakenOver = ({ running_at, unproven, proof }: Replacement): boolean =>
  running_at !== null && (!unproven || proof?.kind === 'proved');

function awaited(replacement: Replacement, nowMs: number): string | null {
  const { label, state, proof } = replacement;
  if (state !== 'running') return `${label}, now ${state}, is running`;
  if (!isServing(replacement, nowMs)) return `the hold on ${label} ends`;
  return proof?.kind === 'pending' ? `${label} has proved itself: ${proof.lacks}` : null;
}

/** What a rollout does next. An old machine is drained only while replacements that have proved themselves cover it. */
export function nextMove(handover: Handover, nowMs: number): RolloutMove {
  const { old, launches } = handover;
  const why = reasonToKeep(handover, nowMs);
  if (why !== null) return { kind: 'skip', why };
  const replacements = launches.filter((each) => !wasRefused(each) && !wasWithdrawn(each));
  const [first, ...others] = replacements;
  // It has no capacity to cover, and would come back as it was.
  if (first === undefined && (isStopped(old.state) || old.parking)) {
    if (handover.isFrozen) return { kind: 'wait', step: 'drain', note: `${old.label} goes once the pause ends` };
    return { kind: 'discard', why: `it was ${old.parking ? 'being parked' : old.state}, so it is destroyed` };
  }
  if (first === undefined && isLeaving(old.state)) return { kind: 'skip', why: 'it has ended' };

  if (first !== undefined && isLeaving(old.state) && replacements.every(hasTakenOver)) {
    // The next launch may need the budget that the old machine holds.
    return isBilling(old)
      ? { kind: 'wait', step: 'drain', note: `${labelsOf(replacements)} took over, and ${old.label} is on its way out` }
      : { kind: 'replaced', by: [first, ...others] };
  }
  for (const each of replacements) {
    if (isLeaving(each.state)) return haltFor(each);
    if (each.proof?.kind === 'disproved')
      return { kind: 'halt', failed: each, why: `did not prove itself: ${each.proof.lacks}` };
  }
  const waitFor = (step: RolloutStep, what: string): RolloutMove => ({
    kind: 'wait',
    step,
    note: `${old.label} drains once ${what}`,
  });
  const unrented = replacements.find(({ market_id }) => market_id === null);
  if (unrented !== undefined) return waitFor('rent', 'its replacement is rented, and has proved itself');
  if (first === undefined || (handover.isShort && !isLeaving(old.state))) {
    const refused = launches.findLast(wasRefused);
    return refused !== undefined && countRefusals(launches) >= mostRefusals ? haltFor(refused) : { kind: 'launch' };
  }
  const [what] = replacements.flatMap((each) => awaited(each, nowMs) ?? []);
  if (what !== undefined) return waitFor('prove', what);
  return handover.isFrozen ? waitFor('prove', 'the pause ends') : { kind: 'drain', by: [first, ...others] };
}
