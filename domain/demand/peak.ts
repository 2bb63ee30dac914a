import type { Settings } from '../schemas/settings/index.js';

export interface Peak {
  goal_proofs_hr: number;
  /** Machines are stopped only above this. */
  keep_proofs_hr: number;
}

/** What one reading called for, and for how long demand has been watched since. */
export interface PastReading extends Peak {
  seconds: number;
  readings: number;
}

const fewestLowerReadings = 3;

/** Before the first reading anything may have been needed. */
export const unknownPast = ({ target_proofs_hr }: Settings): PastReading[] => [
  { goal_proofs_hr: target_proofs_hr, keep_proofs_hr: target_proofs_hr, seconds: 0, readings: 0 },
];

/**
 * The readings that still hold the fleet: each until lower ones have followed it for `scale_down_delay`. `seconds` is
 * the time since the reading before, or 0 if the source was away in between.
 */
export function addReading(
  past: readonly PastReading[],
  now: Peak,
  seconds: number,
  settings: Settings,
): PastReading[] {
  const holding = past
    .filter((each) => each.goal_proofs_hr > now.goal_proofs_hr || each.keep_proofs_hr > now.keep_proofs_hr)
    .map((each) => ({ ...each, seconds: each.seconds + seconds, readings: each.readings + 1 }))
    .filter((each) => each.seconds <= settings.scale_down_delay || each.readings <= fewestLowerReadings);
  return [...holding, { ...now, seconds: 0, readings: 0 }];
}

export const peakOf = (past: readonly Peak[]): Peak => ({
  goal_proofs_hr: past.reduce((most, each) => Math.max(most, each.goal_proofs_hr), 0),
  keep_proofs_hr: past.reduce((most, each) => Math.max(most, each.keep_proofs_hr), 0),
});
