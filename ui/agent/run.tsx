import { memo, type ReactElement } from 'react';
import type { AgentNotification, ConversationRun } from '../../domain/agent/views.js';
import { plural } from '../../domain/format.js';
import { formatCount } from '../parts/figures.js';
import { Fold } from '../parts/fold.js';
import { Tag } from '../parts/tag.js';
import { Moment } from '../parts/time.js';
import { Actions, Messages } from './messages.js';
import type { RunGroup } from './run-groups.js';

const linesShown = 5;
const isFromOperator = ({ text }: AgentNotification): boolean => text.startsWith('[Operator] ');

function NotificationLine({ notification }: { notification: AgentNotification }): ReactElement {
  const isPending = notification.consumed_by_run === null;
  return (
    <p className="tagged">
      <Tag tone={isPending ? 'yellow' : 'gray'}>{isPending ? 'pending' : 'read'}</Tag>
      <span className={isFromOperator(notification) ? 'prose from-operator' : 'prose muted'}>{notification.text}</span>
    </p>
  );
}

/** A flood is folded, but never what the operator said. `total` also counts those that were not loaded. */
export function Notifications({ all, total }: { all: AgentNotification[]; total: number }): ReactElement {
  const isShown = (each: AgentNotification, index: number): boolean => index < linesShown || isFromOperator(each);
  const lines = (some: AgentNotification[]): ReactElement[] =>
    some.map((each) => <NotificationLine key={each.id} notification={each} />);
  const folded = all.filter((each, index) => !isShown(each, index));
  const unloaded = Math.max(0, total - all.length);
  return (
    <>
      {lines(all.filter(isShown))}
      {folded.length > 0 && (
        <Fold summary={<span className="muted">{plural(folded.length + unloaded, 'more notification')}</span>}>
          {() => (
            <>
              {lines(folded)}
              {unloaded > 0 && <p className="muted">and {formatCount(unloaded)} others</p>}
            </>
          )}
        </Fold>
      )}
    </>
  );
}

const pathTags = {
  llm: <Tag tone="blue">LLM</Tag>,
  planner: <Tag tone="purple">planner</Tag>,
  fast: <Tag tone="gray">fast path</Tag>,
};

export const Run = memo(({ run }: { run: ConversationRun }): ReactElement => {
  const tokens = run.tokens.prompt + run.tokens.completion;
  const wasSaid = run.messages.some((message) => message.role === 'assistant' && message.content.includes(run.summary));
  return (
    <article className="run" aria-label={`Run ${run.run}`}>
      <div className="run-head">
        <h3>Run {run.run}</h3>
        {run.path === null ? <Tag tone="green">in progress</Tag> : pathTags[run.path]}
        <span className="muted">
          {run.trigger}
          {tokens > 0 && ` · ${formatCount(tokens)} tokens`}
        </span>
        <Moment at={run.started_at} />
      </div>
      <Notifications all={run.notifications} total={run.notifications_consumed} />
      <Actions run={run} />
      <Messages messages={run.messages} />
      {run.summary && !wasSaid && <p className="said prose">{run.summary}</p>}
      {run.error && (
        <p className="tagged">
          <Tag tone="red">failed</Tag>
          <span className="prose">{run.error}</span>
        </p>
      )}
    </article>
  );
});

export function QuietRuns({ runs }: { runs: RunGroup }): ReactElement {
  const [first, last] = [runs[0], runs.at(-1) ?? runs[0]];
  const summary = (
    <>
      <span className="muted cut">
        {runs.length === 1 ? `Run ${first.run}` : `Runs ${first.run}–${last.run}`} · {last.summary}
      </span>
      <Moment at={last.started_at} />
    </>
  );
  return (
    <div className="run quiet">
      <Fold summary={summary}>
        {() =>
          runs.map((run) => (
            <p key={run.run} className="prose">
              <Moment at={run.started_at} /> Run {run.run}: {run.summary}
            </p>
          ))
        }
      </Fold>
    </div>
  );
}
