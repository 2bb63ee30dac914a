import type { ReactElement } from 'react';
import type { State } from '../../domain/instance/lifecycle.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { useClock } from '../data/clock.js';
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

export const lookOf = (instance: InstanceView): { name: string; tone: Tone } =>
  instance.destroyed_at === null ? stateLooks[instance.state] : { name: 'ended', tone: 'gray' };

export function StateTags({ instance }: { instance: InstanceView }): ReactElement {
  const { state, held_until, outdated, kill_cause, kill_reason, symptom } = instance;
  const { name, tone } = lookOf(instance);
  const isHeld = useClock((nowMs) => held_until != null && Date.parse(held_until) > nowMs);
  return (
    <span className="tags">
      <Tag tone={tone} title={`State: ${state}`}>
        {name}
      </Tag>
      {state !== 'killed' && symptom && (
        <Tag tone="red" title={symptom.text}>
          suspect
        </Tag>
      )}
      {instance.parking && <Tag tone="gray">to park</Tag>}
      {instance.bid_dph != null && <Tag tone="blue">bid</Tag>}
      {state !== 'killed' && isHeld && <Tag tone="orange">held</Tag>}
      {state !== 'killed' && outdated && <Tag tone="gray">outdated</Tag>}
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
  const text = useClock((nowMs) => (nowMs < endMs ? `${formatSpan(endMs - nowMs)} left` : 'overdue'));
  const isUrgent = useClock((nowMs) => endMs - nowMs < (endMs - Date.parse(since)) / 5);
  return (
    <time className={isUrgent ? 'toned' : undefined} data-tone="red" dateTime={deadline} title={formatMoment(deadline)}>
      {text}
    </time>
  );
}
