import { Button, Modal } from '@mantine/core';
import type { ReactElement } from 'react';
import { useAction } from '../data/action.js';
import { client } from '../data/session.js';
import { formatCount } from '../parts/figures.js';
import { Actions, FoldedText, Messages } from './messages.js';

export function DryRunButton(): ReactElement {
  const trial = useAction('The dry run failed', () => client.dryRun());
  const run = trial.data;
  return (
    <>
      <Button loading={trial.isPending} onClick={() => trial.mutate()}>
        Dry run
      </Button>
      <Modal
        opened={run !== undefined}
        onClose={trial.reset}
        title={<strong>Dry run</strong>}
        size="xl"
        closeButtonProps={{ 'aria-label': 'Close' }}
      >
        {run && (
          <div className="stack tight">
            <p className="muted">A run now would take the {run.path} path. Nothing was stored, read or changed.</p>
            <FoldedText
              name={`Prompt, ${formatCount(run.prompt_tokens)} tokens`}
              text={run.prompt.map(({ role, content }) => `[${role}]\n${content}`).join('\n\n')}
            />
            <Messages messages={run.replies} />
            {run.replies.at(-1)?.content !== run.summary && <p className="said prose">{run.summary}</p>}
            <Actions actions={run.actions} />
          </div>
        )}
      </Modal>
    </>
  );
}
