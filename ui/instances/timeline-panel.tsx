import type { ReactElement } from 'react';
import type { InstanceEvent, InstanceView } from '../../domain/views/replies.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { Loaded } from '../parts/loaded.js';
import { Panel } from '../parts/panel.js';
import { Dot } from '../parts/tag.js';
import { Moment } from '../parts/time.js';
import { endedLook, stateLooks } from './state.js';

function Step({ event, isEnd }: { event: InstanceEvent; isEnd: boolean }): ReactElement {
  const { at, from_state, to_state, reason } = event;
  const look = isEnd ? endedLook : from_state !== to_state ? stateLooks[to_state] : null;
  return (
    <li>
      <Dot tone={look?.tone ?? 'gray'} />
      <div className="prose">
        {look && <strong>{look.name}</strong>}
        <p className="muted">{reason}</p>
      </div>
      <Moment at={at} />
    </li>
  );
}

export function TimelinePanel({ instance: { uuid, destroyed_at } }: { instance: InstanceView }): ReactElement {
  const timeline = useLive(['timeline', uuid], ['instances'], () => client.timeline(uuid));
  return (
    <Panel title="Timeline">
      <Loaded query={timeline}>
        {(events) => (
          <ol className="timeline">
            {events.map((event, index) => (
              <Step
                key={event.id}
                event={event}
                isEnd={destroyed_at !== null && index === events.length - 1 && event.from_state === 'killed'}
              />
            ))}
          </ol>
        )}
      </Loaded>
    </Panel>
  );
}
