import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { plural } from '../../domain/format.js';
import { useAction } from '../data/action.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { Notice } from '../parts/notice.js';
import { useLiveInstances } from './instance-table.js';

function askToReplaceOutdated(count: number): void {
  confirm({
    title: `Replace ${plural(count, 'outdated machine')}?`,
    consequence:
      'They go one at a time, within the budget. Each drains once its replacement is running, and a failure halts the rest.',
    verb: 'Replace',
    act: () => client.replace({ outdated: true }).then(({ note }) => note),
  });
}

/** The rollout under way, or the offer of one. */
export function RolloutNotice(): ReactNode {
  const rollout = useLive(['rollout'], ['status'], client.rollout).data;
  const outdated = useLiveInstances().data?.filter((instance) => instance.outdated).length ?? 0;
  const cancel = useAction('Could not cancel the rollout', client.cancelRollout);
  if (rollout?.state === 'active') {
    const button = (
      <Button loading={cancel.isPending} onClick={() => cancel.mutate()}>
        Cancel the rollout
      </Button>
    );
    return (
      <Notice tone="blue" title={`Replacing ${plural(rollout.remaining.length, 'machine')}.`} controls={button}>
        {rollout.note}
      </Notice>
    );
  }
  return (
    outdated > 0 && (
      <Notice tone="gray" controls={<Button onClick={() => askToReplaceOutdated(outdated)}>Replace outdated</Button>}>
        The image, variables or commands have changed since the launch of {plural(outdated, 'machine')}.
      </Notice>
    )
  );
}
