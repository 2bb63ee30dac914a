import { Button, Loader, Modal } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import type { ReactElement } from 'react';
import { client } from '../data/session.js';
import { formatCount } from '../parts/figures.js';
import { Failure } from '../parts/notice.js';
import { Actions, FoldedText, Messages } from './messages.js';

export function DryRunButton(): ReactElement {
  const trial = useMutation({ mutationFn: () => client.dryRun() });
  const run = trial.data;
  return (
    <>
      <Button onClick={() => trial.mutate()}>Dry run</Button>
      <Modal opened={!trial.isIdle} onClose={trial.reset} title="Dry run" size="xl">
        {trial.isPending && (
          <p className="tagged muted" role="status">
            <Loader size={18} /> The agent is thinking.
          </p>
        )}
        <Failure error={trial.error} />
        {run && (
          <div className="stack tight">
            <p className="muted">A run now would take the {run.path} path. Nothing was stored, read or changed.</p>
            <FoldedText
              name={`Prompt, ${formatCount(run.prompt_tokens)} tokens`}
              text={run.prompt.map(({ role, content }) => `[${role}]\n${content}`).join('\n\n')}
            />
            <Actions run={run} />
            <Messages messages={run.replies} />
            {run.replies.at(-1)?.content !== run.summary && <p className="said prose">{run.summary}</p>}
          </div>
        )}
      </Modal>
    </>
  );
}
