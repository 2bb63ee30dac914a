import { Button } from '@mantine/core';
import { type ReactElement, useLayoutEffect, useMemo, useRef } from 'react';
import type { ConversationRun } from '../../domain/agent/views.js';
import { useAction } from '../data/action.js';
import { queryClient } from '../data/changes.js';
import { useAgentStatus, useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { useFollow } from '../parts/follow.js';
import { FollowBox } from '../parts/follow-box.js';
import { Loaded } from '../parts/loaded.js';
import { Empty } from '../parts/panel.js';
import { Notifications, QuietRuns, Run } from './run.js';
import { groupRuns, isQuiet, withNewest } from './run-groups.js';

const key = ['conversation'];
const pageRuns = 40;
const refreshedRuns = 5;
/** A page that stays open for weeks starts afresh at this length. */
const mostRuns = 2000;

interface Transcript {
  runs: ConversationRun[];
  hasEarlier: boolean;
}

/** Ended runs never change, so only the newest few are fetched again. */
async function fetchTranscript(): Promise<Transcript> {
  if (queryClient.getQueryData(key) !== undefined) {
    const newest = await client.conversation({ limit: refreshedRuns });
    const known = queryClient.getQueryData<Transcript>(key);
    const runs = known && withNewest(known.runs, newest);
    if (runs && runs.length < mostRuns) return { ...known, runs };
  }
  const runs = await client.conversation({ limit: pageRuns });
  return { runs, hasEarlier: runs.length === pageRuns };
}

function Runs({ transcript: { runs, hasEarlier } }: { transcript: Transcript }): ReactElement {
  const total = useAgentStatus().data?.pending_notifications ?? 0;
  const { data } = useLive(['pending'], ['agent'], () => client.notifications({ pending: true, limit: 100 }));
  const pending = useMemo(() => {
    const read = new Set(runs.slice(-refreshedRuns).flatMap((run) => run.notifications.map((each) => each.id)));
    return data?.filter((each) => !read.has(each.id)) ?? [];
  }, [runs, data]);
  const follow = useFollow(pending);

  // Earlier runs come in above what is being read, which must stay where it is.
  const fromEndPx = useRef<number | null>(null);
  const earlier = useAction('Could not load earlier runs', async () => {
    const page = await client.conversation({ limit: pageRuns, before: runs[0]?.run });
    const box = follow.ref.current;
    fromEndPx.current = box && box.scrollHeight - box.scrollTop;
    queryClient.setQueryData<Transcript>(key, (known) => ({
      runs: [...page, ...(known?.runs ?? [])],
      hasEarlier: page.length === pageRuns,
    }));
  });
  const firstRun = runs[0]?.run;
  useLayoutEffect(() => {
    const box = follow.ref.current;
    if (firstRun && box && fromEndPx.current !== null) box.scrollTop = box.scrollHeight - fromEndPx.current;
    fromEndPx.current = null;
  }, [firstRun, follow.ref]);

  return (
    <FollowBox label="Runs" className="transcript" follow={follow}>
      {hasEarlier && (
        <Button display="block" mx="auto" my="xs" loading={earlier.isPending} onClick={() => earlier.mutate()}>
          Load earlier runs
        </Button>
      )}
      {runs.length + pending.length === 0 && <Empty>The agent has not run yet.</Empty>}
      {groupRuns(runs).map((group) =>
        isQuiet(group[0]) ? <QuietRuns key={group[0].run} runs={group} /> : <Run key={group[0].run} run={group[0]} />,
      )}
      {pending.length > 0 && (
        <article className="run" aria-label="Not yet read">
          <h3>Not yet read</h3>
          <Notifications all={pending} total={total} />
        </article>
      )}
    </FollowBox>
  );
}

export function Conversation(): ReactElement {
  return (
    <Loaded query={useLive(key, ['agent'], fetchTranscript)} height={400}>
      {(transcript) => <Runs transcript={transcript} />}
    </Loaded>
  );
}
