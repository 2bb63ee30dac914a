import type { ReactElement } from 'react';
import { isHeld } from '../../domain/instance/instance.js';
import type { State } from '../../domain/instance/lifecycle.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { nowMs, useClock } from '../data/clock.js';
import { useIsFresh } from '../data/queries.js';
import { Tag, type Tone } from '../parts/tag.js';
import { formatMoment, formatSpan } from '../parts/time.js';

/** `name` says what a machine does in the state, where the state's own name says what it last finished. */
export const stateLooks: Record<State, { name: string; tone: Tone }> = {
  loading: { name: 'loading', tone: 'gray' },
  registered: { name: 'fetching', tone: 'blue' },
  params_done: { name: 'benchmarking', tone: 'purple' },
  bench_done: { name: 'starting', tone: 'yellow' },
  resuming: { name: 'resuming', tone: 'yellow' },
  running: { name: 'running', tone: 'green' },
  draining: { name: 'draining', tone: 'orange' },
  outbid: { name: 'outbid', tone: 'orange' },
  parked: { name: 'parked', tone: 'gray' },
  killed: { name: 'destroying', tone: 'red' },
};

export const endedLook = { name: 'ended', tone: 'gray' } as const;

export const lookOf = (instance: InstanceView): { name: string; tone: Tone } =>
  instance.destroyed_at === null ? stateLooks[instance.state] : endedLook;

export const isHeldNow = (instance: InstanceView): boolean => isHeld(instance, nowMs());

export const useIsHeld = (instance: InstanceView): boolean => useClock((atMs) => isHeld(instance, atMs));

interface Mark {
  name: string;
  tone: Tone;
  title?: string;
}

/** What stands beside its stage. */
export function marksOf(instance: InstanceView, atMs: number): Mark[] {
  const { state, symptom, parking, bid_dph, outdated } = instance;
  const marks: (Mark | false)[] = [
    state !== 'killed' && symptom != null && { name: 'suspect', tone: 'orange', title: symptom.text },
    parking === true && { name: 'to park', tone: 'gray' },
    bid_dph != null && { name: 'bid', tone: 'blue' },
    isHeld(instance, atMs) && { name: 'held', tone: 'orange' },
    outdated && { name: 'outdated', tone: 'gray' },
  ];
  return marks.filter((mark) => mark !== false);
}

export function StateTags({ instance }: { instance: InstanceView }): ReactElement {
  const { state, kill_cause, kill_reason } = instance;
  const stage: Mark = { ...lookOf(instance), title: `State: ${state}` };
  // Draws the tags again when a hold runs out.
  useIsHeld(instance);
  return (
    <span className="tags">
      {[stage, ...marksOf(instance, nowMs())].map(({ name, ...look }) => (
        <Tag key={name} {...look}>
          {name}
        </Tag>
      ))}
      {kill_cause && (
        <span className="muted" title={kill_reason ?? undefined}>
          {kill_cause.replace('_', ' ')}
        </span>
      )}
    </span>
  );
}

/** The time before its stage times out. The last fifth is shown as urgent. */
export function TimeLeft({ since, deadline }: { since: string; deadline: string }): ReactElement {
  const endMs = Date.parse(deadline);
  const past = useIsFresh() ? 'overdue' : 'was due';
  const text = useClock((atMs) => (atMs < endMs ? `${formatSpan(endMs - atMs)} left` : past));
  const isUrgent = useClock((atMs) => endMs - atMs < (endMs - Date.parse(since)) / 5);
  return (
    <time className={isUrgent ? 'toned' : undefined} data-tone="red" dateTime={deadline} title={formatMoment(deadline)}>
      {text}
    </time>
  );
}
