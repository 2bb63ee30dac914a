import { Bot } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { accountOf } from '../../domain/agent/account.js';
import type { AgentRun, AgentStatus } from '../../domain/agent/views.js';
import { oneLine, plural } from '../../domain/format.js';
import { useClock } from '../data/clock.js';
import { useAgentStatus, useIsFresh } from '../data/queries.js';
import { Loaded } from '../parts/loaded.js';
import { Notice } from '../parts/notice.js';
import { Ago, In, Since } from '../parts/time.js';

const lateMs = 60_000;

function gistOf(run: AgentRun): string {
  const { path, summary } = run;
  const gist = oneLine(
    path === 'fast' ? summary.replace(/^Fast-path: /, '').replace(' >= ', ' ≥ ') : accountOf(run),
    320,
  );
  return /[.!?…]$/.test(gist) ? gist : `${gist}.`;
}

function Next({ status: { current_run, next_run_at } }: { status: AgentStatus }): ReactNode {
  const isLate = useClock((nowMs) => next_run_at !== null && nowMs - Date.parse(next_run_at) > lateMs);
  if (!useIsFresh()) return null;
  if (current_run !== null) {
    return (
      <>
        Run {current_run.run} has been going for <Since at={current_run.started_at} />.
      </>
    );
  }
  if (next_run_at === null) return null;
  return isLate ? (
    <strong className="toned" data-tone="red">
      The next run is <Since at={next_run_at} /> late. Is a worker up?
    </strong>
  ) : (
    <>
      Next run <In at={next_run_at} />.
    </>
  );
}

function Sentence({ status }: { status: AgentStatus }): ReactElement {
  const { last_run: last, pending_notifications: pending } = status;
  return (
    <p className="prose">
      {last === null ? (
        'The agent has not run yet.'
      ) : (
        <>
          <strong>Run {last.run}</strong>, <Ago at={last.ended_at} />: {gistOf(last)}
        </>
      )}{' '}
      <span className="muted">
        {pending === 0 ? 'Nothing' : plural(pending, 'notification')} pending. <Next status={status} />
      </span>
    </p>
  );
}

/** Says why the agent last did or did not act, so that an idle one does not look broken. */
export function StatusLine({ children }: { children?: ReactNode }): ReactElement {
  return (
    <Loaded query={useAgentStatus()} height={44}>
      {(status) => (
        <>
          <section className="card status-line" aria-label="Agent status">
            <Bot size={18} />
            <Sentence status={status} />
            {children}
          </section>
          {status.llm?.failing_since && (
            <Notice tone="orange" title="The LLM is failing.">
              It began <Ago at={status.llm.failing_since} />: {status.llm.error}{' '}
              {status.llm.planner_stands_in && 'The planner is standing in.'}
            </Notice>
          )}
        </>
      )}
    </Loaded>
  );
}
