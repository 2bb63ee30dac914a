import type { Candidate } from './prospects.js';
import { sumOf } from './statistics.js';
import { tuning } from './tuning.js';

/** How many spare machines leave only `allowed` missing on average, when `lost` are on average waiting for a successor. */
function sparesFor(lost: number, allowed: number): number {
  // A large fleet's losses are nearly normal, and the sums below would underflow.
  if (lost > 200) return Math.max(0, lost - allowed);
  let [spares, missing, chance, beyond] = [0, lost, Math.exp(-lost), 1 - Math.exp(-lost)];
  while (missing - beyond > allowed && beyond > 1e-9) {
    missing -= beyond;
    spares += 1;
    chance *= lost / spares;
    beyond -= chance;
  }
  return missing <= allowed ? spares : spares + Math.min(1, (missing - allowed) / beyond);
}

/**
 * The capacity to hold beyond `rate`, so that lost bids add only a small share of it to what deaths leave open.
 * `refillHours` is how long a successor takes to arrive.
 */
export function reserveFor(fleet: readonly Candidate[], rate: number, refillHours: number): number {
  const lost = refillHours * sumOf(fleet, (machine) => machine.lossesPerHour);
  if (lost === 0 || rate === 0) return 0;
  const machineRate = (refillHours * sumOf(fleet, (machine) => machine.lossesPerHour * machine.rate)) / lost;
  const dead = refillHours * sumOf(fleet, (machine) => machine.deathsPerHour);
  return machineRate > 0 ? machineRate * sparesFor(lost + dead, dead + (tuning.lossShare * rate) / machineRate) : 0;
}
