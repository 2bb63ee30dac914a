import { Button } from '@mantine/core';
import { Play } from 'lucide-react';
import type { ReactElement } from 'react';
import type { AgentStatus, TokenCount } from '../../domain/agent/views.js';
import { useAction } from '../data/action.js';
import { isReadOnly } from '../data/changes.js';
import { useAgentStatus } from '../data/queries.js';
import { client } from '../data/session.js';
import { formatCount } from '../parts/figures.js';
import { Facts, Panel, View } from '../parts/panel.js';
import { DecidedApprovals, WaitingApprovals } from './approvals.js';
import { Composer } from './composer.js';
import { Conversation } from './conversation.js';
import { DryRunButton } from './dry-run.js';
import { NotesPanel } from './notes-panel.js';
import { StatusLine } from './status-line.js';
import { ToolsPanel } from './tools-panel.js';

const autonomies: Record<AgentStatus['autonomy'], string> = {
  auto: 'auto: acts within the limits',
  approve: 'approve: asks before it acts',
  observe: 'observe: changes nothing',
};

const sumOf = (tokens: TokenCount): string => formatCount(tokens.prompt + tokens.completion);

function About({ status }: { status: AgentStatus }): ReactElement {
  return (
    <Panel title="Set-up">
      <Facts
        facts={{
          Model: status.llm?.model ?? 'None: the planner decides alone',
          Autonomy: autonomies[status.autonomy],
          Tokens: status.llm && `${sumOf(status.tokens_24h)} in 24 h, ${sumOf(status.tokens_total)} in all`,
        }}
      />
    </Panel>
  );
}

export function AgentView(): ReactElement {
  const status = useAgentStatus().data;
  const runNow = useAction('The run failed', () => client.runAgent());
  const controls = !isReadOnly() && (
    <>
      <DryRunButton />
      <Button leftSection={<Play size={13} />} loading={runNow.isPending} onClick={() => runNow.mutate()}>
        Run now
      </Button>
    </>
  );
  return (
    <View title="Agent" controls={controls}>
      <StatusLine />
      <div className="attention">
        <WaitingApprovals />
      </div>
      <div className="columns with-aside">
        <div className="stack">
          <ToolsPanel />
          <section className="card filling" aria-label="Conversation">
            <h2 className="unseen">Conversation</h2>
            <Conversation />
            <Composer
              label="Message to the agent"
              placeholder="Ask or tell the agent something"
              verb="Send"
              shortcut="/"
              send={(text) => client.say(text)}
            />
          </section>
        </div>
        <div className="stack">
          <NotesPanel />
          {status && <About status={status} />}
          <DecidedApprovals />
        </div>
      </div>
    </View>
  );
}
