import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { plural } from '../../domain/format.js';
import { isStopped } from '../../domain/instance/lifecycle.js';
import type { Rollout } from '../../domain/rollout/rollout.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { isReadOnly } from '../data/changes.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { Notice } from '../parts/notice.js';
import { readLiveInstances, useLiveInstances } from './live.js';
import { isHeldNow } from './state.js';

/** A rollout leaves held machines alone. */
const outdatedAmong = (instances: readonly InstanceView[]): InstanceView[] =>
  instances.filter((instance) => instance.outdated && !isHeldNow(instance));

function askToReplaceOutdated(outdated: readonly InstanceView[]): void {
  const confirmed = new Set(outdated.map(({ uuid }) => uuid));
  const stopped = outdated.some(({ state, parking }) => isStopped(state) || parking)
    ? ' Those that are stopped, or being parked, are destroyed with their disks.'
    : '';
  confirm({
    title: `Replace ${plural(outdated.length, 'outdated machine')}?`,
    consequence: `They go one at a time, within the budget. Each drains once its replacement has proved itself, and a failure halts the rest.${stopped}`,
    verb: 'Replace',
    async act() {
      const more = outdatedAmong(await readLiveInstances()).filter(({ uuid }) => !confirmed.has(uuid)).length;
      if (more > 0)
        return { kind: 'failed', text: `${plural(more, 'more machine')} became outdated since, so nothing was done.` };
      const { state, remaining } = await client.replace({ outdated: true });
      if (state === 'active') return `Replacing ${plural(remaining.length, 'machine')}, one at a time.`;
      return { kind: 'unchanged', text: 'No machine in service is outdated any more.' };
    },
  });
}

function askToCancel({ id }: Rollout): void {
  confirm({
    title: 'End the rollout?',
    consequence: 'A replacement that is still starting is killed. A machine that is draining goes on draining.',
    verb: 'End the rollout',
    destructive: true,
    async act() {
      const now = await client.rollout();
      if (now?.id !== id || now.state !== 'active')
        return { kind: 'unchanged', text: 'That rollout has already ended. Nothing was done.' };
      return `The rollout is cancelled: ${(await client.cancelRollout()).note}.`;
    },
  });
}

/** The rollout under way, or the offer of one. */
export function RolloutNotice(): ReactNode {
  const rollout = useLive(['rollout'], ['status'], client.rollout).data;
  const outdated = outdatedAmong(useLiveInstances().data ?? []);
  if (rollout?.state === 'active') {
    const button = !isReadOnly() && <Button onClick={() => askToCancel(rollout)}>Cancel the rollout</Button>;
    return (
      <Notice tone="blue" title={`Replacing ${plural(rollout.remaining.length, 'machine')}.`} controls={button}>
        {rollout.note}
      </Notice>
    );
  }
  return (
    outdated.length > 0 && (
      <Notice
        tone="gray"
        controls={!isReadOnly() && <Button onClick={() => askToReplaceOutdated(outdated)}>Replace outdated</Button>}
      >
        The image, variables or commands have changed since the launch of {plural(outdated.length, 'machine')}.
      </Notice>
    )
  );
}
