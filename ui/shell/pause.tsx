import { Button } from '@mantine/core';
import { Pause } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { pauseRequest } from '../../domain/schemas/requests.js';
import type { Overview } from '../../domain/views/replies.js';
import { announce, useAction } from '../data/action.js';
import { isReadOnly } from '../data/changes.js';
import type { Result } from '../data/outcome.js';
import { useOverview } from '../data/queries.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { durationField, EndsAt, endOf } from '../parts/duration-field.js';
import { Notice } from '../parts/notice.js';
import { formatMoment } from '../parts/time.js';

const pauseTime = pauseRequest.shape.for;

const useOperatorPause = (): Overview['pauses'][number] | undefined =>
  useOverview().data?.pauses.find(({ kind }) => kind === 'operator');

function PauseConsequence({ typed }: { typed: string | undefined }): ReactElement {
  const other = useOperatorPause();
  return (
    <>
      <p>
        Launches, the agent's stops and health kills are suspended. Machines keep running and costing money, and
        timeouts and spending limits still act.
      </p>
      {other && (
        <Notice tone="orange" title="The fleet is paused already.">
          This replaces the pause until {other.until === null ? 'somebody resumes' : formatMoment(other.until)}:{' '}
          <span>{other.reason}</span>
        </Notice>
      )}
      {typed === undefined ? <p>It lasts until you resume.</p> : <EndsAt typed={typed} schema={pauseTime} />}
    </>
  );
}

function askToPause(): void {
  confirm({
    title: 'Pause the fleet?',
    consequence: (answers) => <PauseConsequence typed={answers.for} />,
    fields: [
      durationField({ name: 'for', label: 'For', description: 'Such as 2h. Optional.' }, pauseTime),
      { name: 'reason', label: 'Reason' },
    ],
    verb: 'Pause',
    async act(answers) {
      const end = answers.for === undefined ? 'you resume' : endOf(answers.for);
      await client.pause(answers);
      return `The fleet is paused until ${end}.`;
    },
  });
}

export function PauseButton(): ReactNode {
  if (useOperatorPause() || isReadOnly()) return null;
  return (
    <Button leftSection={<Pause size={14} />} onClick={askToPause}>
      Pause
    </Button>
  );
}

async function resume({ now }: Overview): Promise<Result> {
  const { still_paused } = await client.resumeSeen(now);
  if (still_paused === undefined) return { kind: 'done', text: 'Resumed.' };
  return { kind: 'unchanged', text: `Resumed, but launches still wait: ${still_paused}` };
}

function askToResume(overview: Overview): void {
  confirm({
    title: 'Resume from every pause?',
    consequence: (
      <>
        <p>One pause cannot be ended alone. These are in force:</p>
        <ul className="bullets">
          {overview.pauses.map(({ kind, market, since, reason }) => (
            <li key={kind + since + market}>{reason}</li>
          ))}
        </ul>
      </>
    ),
    verb: 'Resume',
    act: () => resume(overview),
  });
}

/** It ends every pause, so it asks first if there are several. */
export function ResumeButton(): ReactNode {
  const overview = useOverview().data;
  const action = useAction('Could not resume', async (seen: Overview) => announce(await resume(seen)));
  if (overview === undefined || isReadOnly()) return null;
  return (
    <Button
      loading={action.isPending}
      onClick={() => (overview.pauses.length > 1 ? askToResume(overview) : action.mutate(overview))}
    >
      Resume
    </Button>
  );
}
