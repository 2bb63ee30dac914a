import { isServing } from '../instance/instance.js';
import type { Settings } from '../schemas/settings/index.js';
import { findFleetFault, type Group } from './fleet-fault.js';
import { findSymptoms, type InstanceWithVitals, judgedSeconds, type Symptom } from './symptoms.js';
import { rateOver } from './work.js';

export interface Examined extends InstanceWithVitals {
  symptoms: Symptom[];
}

export interface Fault extends Group<Examined> {
  /** Set when it is one market's, and then the machines on the others are judged as usual. */
  market?: string;
}

export const covers = (fault: { market?: string } | null, market: string): boolean =>
  fault !== null && (fault.market ?? market) === market;

export interface FleetHealth {
  /** Every machine that health may end. */
  examined: Examined[];
  /** Set when most of the fleet, or of its machines on one market, is failing at once. */
  fault: Fault | null;
}

export function examineFleet(
  watchedInstances: readonly InstanceWithVitals[],
  settings: Settings,
  nowMs: number,
  isBelieved = (_symptom: Symptom, _watched: InstanceWithVitals): boolean => true,
): FleetHealth {
  const examined = watchedInstances
    .filter(({ instance }) => isServing(instance, nowMs) && instance.state !== 'resuming')
    .map((watched) => ({
      ...watched,
      symptoms: findSymptoms(watched, settings, nowMs).filter((symptom) => isBelieved(symptom, watched)),
    }));
  return { examined, fault: findMarketFault(examined, settings) ?? findFault(examined, settings) };
}

/** A fault is a market's when machines elsewhere show that drover and the work are sound, or only its status is at fault. */
function findMarketFault(examined: readonly Examined[], settings: Settings): Fault | null {
  for (const market of new Set(examined.map(({ instance }) => instance.market))) {
    const fault = findFault(
      examined.filter(({ instance }) => instance.market === market),
      settings,
    );
    if (fault === null) continue;
    const others = examined.filter(
      ({ instance, vitals }) => instance.market !== market && vitals.heartbeat_at !== null,
    );
    const areSound = others.filter(({ symptoms }) => symptoms.length === 0).length * 2 > others.length;
    const isDown = fault.failing.every(({ symptoms }) => symptoms.some(({ kind }) => kind === 'down'));
    if (areSound || (isDown && others.length === 0)) return { ...fault, market };
  }
  return null;
}

function findFault(examined: readonly Examined[], settings: Settings): Group<Examined> | null {
  // Machines that cannot show a symptom, such as those still starting, must not outvote the ones that do.
  const among = (couldShow: (each: Examined) => boolean, kind?: Symptom['kind']): Group<Examined> => {
    const group = examined.filter(couldShow);
    const shows = ({ symptoms }: Examined): boolean => symptoms.some((each) => each.kind === (kind ?? each.kind));
    return { failing: group.filter(shows), size: group.length };
  };
  return findFleetFault(
    among(({ vitals }) => vitals.heartbeat_at !== null),
    among(({ instance, vitals }) => instance.state === 'running' && vitals.heartbeat_at !== null),
    among((each) => rateOver(each.vitals.work, judgedSeconds(each, settings) / 4) !== null),
    among(({ instance }) => instance.market_id !== null, 'down'),
    // Two hosts may go silent together by chance, but hardly fail the same tasks.
    { ...among(({ vitals }) => vitals.attempts !== null, 'failing'), leastSize: 2 },
  );
}
