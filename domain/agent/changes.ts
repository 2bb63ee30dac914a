import type { SettingChange } from '../audit/entry.js';
import { type Difference, setDifference, spanDifference } from '../difference.js';
import { DroverError } from '../errors.js';
import { type Instance, isHeld } from '../instance/instance.js';
import { isLeaving } from '../instance/lifecycle.js';
import { type Offer, shownHost } from '../market/offer.js';
import type { Snapshot } from '../planner/snapshot.js';
import { describeEntry, type ScheduleEntry, scheduledKeys } from '../schedule/entry.js';
import { describeRental, showChange } from './notification.js';
import { whereIs } from './places.js';
import type { Change, MachineTool } from './views.js';

/** All that the agent may propose to change: the goal, the schedule and the filter. */
export const proposableKeys = [...scheduledKeys, 'schedule', 'offer_filter'] as const;

export const changeVerbs: Record<Change['tool'], { verb: string; past: string }> = {
  stop_instance: { verb: 'Stop', past: 'Stopped' },
  park_instance: { verb: 'Park', past: 'Began to park' },
  unpark_instance: { verb: 'Unpark', past: 'Began to unpark' },
  replace_instance: { verb: 'Replace', past: 'Began to replace' },
  ban_host: { verb: 'Ban', past: 'Banned' },
  propose_settings: { verb: 'Change', past: 'Changed' },
};

/** A refusal, except to whoever is repeating a call that may have got through. */
export class AlreadyDone extends DroverError {
  constructor(message: string) {
    super('refused', message);
  }
}

/** The machine is where the call would take it, or on its way there. */
const isDone: Record<MachineTool, (instance: Instance) => boolean> = {
  stop_instance: ({ state, parking }) => isLeaving(state) && !parking,
  park_instance: ({ state, parking }) => state === 'parked' || parking === true,
  unpark_instance: ({ state }) => state === 'resuming' || state === 'running',
};

export function refuseRepeat(tool: MachineTool, instance: Instance): void {
  if (isDone[tool](instance)) throw new AlreadyDone(`${instance.label} is ${instance.state} already.`);
}

export const describeOffer = (rental: { offer: Offer; bid_dph?: number | null }): string =>
  `offer ${rental.offer.offer_id} (${describeRental(rental)}) ${whereIs(rental.offer)}`;

export const describeMachine = (instance: Instance): string =>
  `${instance.label} (${describeRental(instance)}) ${whereIs(instance.offer)}`;

/** With the machines that go, which whoever approves a ban must know. */
export function describeBan(host: number | string, { instances, now }: Snapshot): string {
  const going = instances.filter(
    (each) => shownHost(each.offer) === host && !isLeaving(each.state) && !isHeld(each, Date.parse(now)),
  );
  return `host ${host}${going.length > 0 ? `, which stops ${going.map(({ label }) => label).join(', ')}` : ''}`;
}

/** A space before a list or inside one does not end a term. */
const termsOf = (filter: unknown): string[] => String(filter).match(/\w+ +(?:not ?in|n?in) *\[[^\]]*\]|\S+/gi) ?? [];

const entriesOf = (schedule: unknown): string[] => (schedule as ScheduleEntry[]).map(describeEntry);

function differenceOf({ key, from, to }: SettingChange): Difference {
  if (key === 'schedule') return setDifference(entriesOf(from), entriesOf(to));
  if (key !== 'offer_filter') return { removed: [], added: [] };
  const { removed, added } = spanDifference(termsOf(from), termsOf(to));
  return { removed: [removed.join(' ')].filter(Boolean), added: [added.join(' ')].filter(Boolean) };
}

/** The whole difference, never cut, because the operator approves what it says. */
export function describeChanges(changes: readonly SettingChange[]): string {
  const describe = (change: SettingChange): string => {
    const { removed, added } = differenceOf(change);
    const parts = [...removed.map((each) => `remove "${each}"`), ...added.map((each) => `add "${each}"`)];
    return parts.length === 0 ? showChange(change) : `${change.key}: ${parts.join(', ')}`;
  };
  return changes.map(describe).join('; ');
}
