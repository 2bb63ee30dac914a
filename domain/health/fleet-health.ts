import { isHeld } from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import type { Settings } from '../schemas/settings/index.js';
import { findFleetFault, type Group } from './fleet-fault.js';
import { findSymptoms, type InstanceWithVitals, judgedSeconds, type Symptom } from './symptoms.js';
import { rateOver } from './work.js';

export interface Examined extends InstanceWithVitals {
  symptoms: Symptom[];
}

export interface FleetHealth {
  /** Every machine that health may end. */
  examined: Examined[];
  /** Set when most of the fleet is failing at once. */
  fault: Group<Examined> | null;
}

export function examineFleet(
  watchedInstances: readonly InstanceWithVitals[],
  settings: Settings,
  nowMs: number,
  isBelieved = (_symptom: Symptom, _watched: InstanceWithVitals): boolean => true,
): FleetHealth {
  const examined = watchedInstances
    .filter(({ instance }) => !isLeaving(instance.state) && !isHeld(instance, nowMs))
    .map((watched) => ({
      ...watched,
      symptoms: findSymptoms(watched, settings, nowMs).filter((symptom) => isBelieved(symptom, watched)),
    }));
  // Machines that cannot show a symptom, such as those still starting, must not outvote the ones that do.
  const among = (couldShow: (each: Examined) => boolean, kind?: Symptom['kind']): Group<Examined> => {
    const group = examined.filter(couldShow);
    const shows = ({ symptoms }: Examined): boolean => symptoms.some((each) => each.kind === (kind ?? each.kind));
    return { failing: group.filter(shows), size: group.length };
  };
  const fault = findFleetFault(
    among(({ vitals }) => vitals.heartbeat_at !== null),
    among(({ instance, vitals }) => instance.state === 'running' && vitals.heartbeat_at !== null),
    among((each) => rateOver(each.vitals.work, judgedSeconds(each, settings) / 4) !== null),
    among(({ instance }) => instance.market_id !== null, 'down'),
    // Two hosts may go silent together by chance, but hardly fail the same tasks.
    { ...among(({ vitals }) => vitals.attempts !== null, 'failing'), leastSize: 2 },
  );
  return { examined, fault };
}
