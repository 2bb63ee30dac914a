/**
 * - `operator`: `drover pause`.
 * - `panic`: the marker file of `drover panic`.
 * - `mass_loss`: most of the fleet vanished at once.
 * - `failed_launches`: too many rentals in a row died young.
 * - `refused`: the market refuses creates for a reason that another offer will not cure.
 */
export type PauseKind = 'operator' | 'panic' | 'mass_loss' | 'failed_launches' | 'refused';

export interface Pause {
  kind: PauseKind;
  reason: string;
  since: string;
  /** Null when only `drover resume`, or the end of its cause, lifts it. */
  until: string | null;
}

/** Every pause holds back launches. These also suspend the agent's stops and health kills. */
export const freezesFleet = (pause: Pause): boolean =>
  pause.kind === 'operator' || pause.kind === 'panic' || pause.kind === 'mass_loss';
