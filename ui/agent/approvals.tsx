import { Anchor, Button } from '@mantine/core';
import { Hand } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import type { Approval } from '../../domain/agent/views.js';
import { announce, useAction } from '../data/action.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { Notice } from '../parts/notice.js';
import { Panel } from '../parts/panel.js';
import { Tag, type Tone } from '../parts/tag.js';
import { In } from '../parts/time.js';

const requestsShown = 3;

const stateTones: Record<Approval['state'], Tone> = {
  waiting: 'yellow',
  approved: 'green',
  rejected: 'gray',
  expired: 'gray',
  refused: 'red',
};

function askToReject({ id, description }: Approval): void {
  confirm({
    title: 'Reject this?',
    consequence: `${description}. Nothing changes, and the agent is told.`,
    fields: [
      { name: 'reason', label: 'Reason', description: 'Helps the agent to propose something better. Optional.' },
    ],
    verb: 'Reject',
    act: ({ reason }) => client.reject(id, reason).then(() => 'Rejected.'),
  });
}

function Request({ approval }: { approval: Approval }): ReactElement {
  const approve = useAction('Could not approve', async () => {
    const receipt = await client.approve(approval.id);
    announce(receipt.approval.outcome ?? 'Approved.');
  });
  // The second half of a double click could land on the next request, which has moved up into this one's place.
  const controls = (
    <>
      <Button onClick={() => askToReject(approval)}>Reject</Button>
      <Button
        variant="filled"
        loading={approve.isPending}
        onClick={({ detail: clicks }) => clicks < 2 && approve.mutate()}
      >
        Approve
      </Button>
    </>
  );
  return (
    <Notice tone="yellow" icon={Hand} title={`${approval.description}?`} controls={controls}>
      {approval.is_out_of_bounds && 'The planner did not propose it, and it goes well past the goal. '}
      {approval.reason}{' '}
      <span className="muted">
        · asked by {approval.asked_by} · expires <In at={approval.expires_at} />
      </span>
    </Notice>
  );
}

/** The oldest few, so that a large proposal does not push the rest of the view off the screen. */
export function WaitingApprovals(): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const { data = [] } = useLive(['approvals', 'waiting'], ['agent'], () => client.approvals({ state: 'waiting' }));
  return (
    <>
      {(showsAll ? data : data.slice(0, requestsShown)).map((approval) => (
        <Request key={approval.id} approval={approval} />
      ))}
      {data.length > requestsShown && (
        <Anchor component="button" fz="xs" w="fit-content" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show all ${data.length} waiting approvals`}
        </Anchor>
      )}
    </>
  );
}

export function DecidedApprovals(): ReactNode {
  const { data = [] } = useLive(['approvals', 'recent'], ['agent'], () => client.approvals({ limit: 8 }));
  const decided = data.filter((approval) => approval.state !== 'waiting').reverse();
  if (decided.length === 0) return null;
  return (
    <Panel title="Past approvals" flush>
      <ul className="rows">
        {decided.map(({ id, state, description, outcome }) => (
          <li key={id}>
            <div className="prose">
              {description}
              <p className="muted">{outcome}</p>
            </div>
            <Tag tone={stateTones[state]}>{state}</Tag>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
