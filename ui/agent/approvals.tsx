import { Anchor, Button, Group } from '@mantine/core';
import { Hand } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';
import { type Approval, carriedOut, outOfBounds } from '../../domain/agent/views.js';
import { patchOf } from '../../domain/audit/entry.js';
import type { ConfigPreview } from '../../domain/views/replies.js';
import { announce, useAction } from '../data/action.js';
import { isReadOnly, queryClient } from '../data/changes.js';
import { type Result, resultsFor } from '../data/outcome.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { Notice } from '../parts/notice.js';
import { Panel } from '../parts/panel.js';
import { Tag, type Tone } from '../parts/tag.js';
import { In } from '../parts/time.js';
import { uuidsShed } from '../settings/sheds.js';

const requestsShown = 3;

const stateTones: Record<Approval['state'], Tone> = {
  waiting: 'yellow',
  approved: 'green',
  rejected: 'gray',
  expired: 'gray',
  refused: 'red',
};

/** An approval sets its action going, and no more than that is known when it answers. */
const whatFollows: Record<Approval['request']['tool'], string> = {
  launch_instance: 'Its launch has begun.',
  stop_instance: 'It is destroyed, once any work in hand is done.',
  park_instance: 'It finishes its work, and is then stopped.',
  unpark_instance: 'Its market is being asked to start it.',
  replace_instance: 'Its replacement is being chosen.',
  ban_host: 'The host is banned.',
  propose_settings: 'The settings are changed.',
};

const subjectOf = ({ description }: Approval): string => description;

const previewKey = (id: number): unknown[] => ['approval-preview', id];

/** Proposed settings may shed only the machines that the page names. */
async function approveOne({ id, request }: Approval): Promise<Result> {
  const shown = queryClient.getQueryData<ConfigPreview | null>(previewKey(id));
  const { outcome } = (await client.approve(id, { sheds: shown ? uuidsShed(shown) : [] })).approval;
  if (outcome === carriedOut) return { kind: 'done', text: `Approved. ${whatFollows[request.tool]}` };
  return { kind: 'unchanged', text: outcome ?? '' };
}

const Descriptions = ({ approvals }: { approvals: readonly Approval[] }): ReactNode =>
  approvals.map((approval) => (
    <p key={approval.id} className="prose">
      {approval.description}. <Shedding approval={approval} />
    </p>
  ));

/** It decides those that the dialog lists, and none that has come since. */
function askToApprove(approvals: readonly Approval[]): void {
  confirm({
    title: `Approve these ${approvals.length}?`,
    consequence: <Descriptions approvals={approvals} />,
    verb: 'Approve',
    act: () => resultsFor(approvals, subjectOf, approveOne),
  });
}

function askToReject(approvals: readonly Approval[]): void {
  confirm({
    title: approvals.length === 1 ? 'Reject this?' : `Reject these ${approvals.length}?`,
    consequence: `${approvals.map(subjectOf).join('. ')}. Nothing changes, and the agent is told.`,
    fields: [
      { name: 'reason', label: 'Reason', description: 'Helps the agent to propose something better. Optional.' },
    ],
    verb: 'Reject',
    act: ({ reason }) =>
      resultsFor(approvals, subjectOf, ({ id }) => client.reject(id, reason).then(() => 'Rejected.')),
  });
}

/** The machines that proposed settings would end, as the fleet stands now. */
function Shedding({ approval: { id, request } }: { approval: Approval }): ReactNode {
  const { data } = useLive(previewKey(id), ['instances', 'settings'], async () =>
    request.tool === 'propose_settings' ? client.previewConfig(patchOf(request.changes)) : null,
  );
  const going = data?.sheds.map(({ label }) => label).join(', ');
  const text = [going && `That would stop ${going}.`, data?.may_change].filter(Boolean).join(' ');
  return text && <strong>{text} </strong>;
}

function Request({ approval }: { approval: Approval }): ReactElement {
  const approve = useAction('Could not approve', async () => {
    announce({ subject: subjectOf(approval), ...(await approveOne(approval)) });
  });
  // The second half of a double click could land on the next request, which has moved up into this one's place.
  const controls = !isReadOnly() && (
    <>
      <Button onClick={() => askToReject([approval])}>Reject</Button>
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
      {approval.is_out_of_bounds && `${outOfBounds} `}
      <Shedding approval={approval} />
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
      {data.length > 1 && (
        <Group gap="xs">
          {data.length > requestsShown && (
            <Anchor component="button" fz="xs" onClick={() => setShowsAll(!showsAll)}>
              {showsAll ? 'Show fewer' : `Show all ${data.length} waiting approvals`}
            </Anchor>
          )}
          {!isReadOnly() && (
            <>
              <Button ml="auto" onClick={() => askToReject(data)}>
                Reject all {data.length}
              </Button>
              <Button onClick={() => askToApprove(data)}>Approve all {data.length}</Button>
            </>
          )}
        </Group>
      )}
    </>
  );
}

export function DecidedApprovals(): ReactNode {
  const { data = [] } = useLive(['approvals', 'recent'], ['agent'], () =>
    client.approvals({ limit: 8, decided: true }),
  );
  const decided = data.toReversed();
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
