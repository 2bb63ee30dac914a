import type { ReactElement } from 'react';
import type { InstanceEvent } from '../../domain/views/replies.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { Loaded } from '../parts/loaded.js';
import { Panel } from '../parts/panel.js';
import { Dot } from '../parts/tag.js';
import { Moment } from '../parts/time.js';
import { stateLooks } from './state.js';

function Step({ event: { at, from_state, to_state, reason } }: { event: InstanceEvent }): ReactElement {
  const isTransition = from_state !== to_state;
  return (
    <li>
      <Dot tone={isTransition ? stateLooks[to_state].tone : 'gray'} />
      <div className="prose">
        {isTransition && <strong>{from_state === null ? 'launched' : to_state}</strong>}
        <p className="muted">{reason}</p>
      </div>
      <Moment at={at} />
    </li>
  );
}

export function TimelinePanel({ uuid }: { uuid: string }): ReactElement {
  const timeline = useLive(['timeline', uuid], ['instances'], () => client.timeline(uuid));
  return (
    <Panel title="Timeline">
      <Loaded query={timeline}>
        {(events) => (
          <ol className="timeline">
            {events.map((event) => (
              <Step key={event.id} event={event} />
            ))}
          </ol>
        )}
      </Loaded>
    </Panel>
  );
}
