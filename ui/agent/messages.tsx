import type { ReactElement, ReactNode } from 'react';
import type { AgentAction, ConversationRun, MessageView } from '../../domain/agent/views.js';
import { Fold } from '../parts/fold.js';
import { Tag, type Tone } from '../parts/tag.js';
import { ToolTag } from './tools-panel.js';

function indented(json: string): string {
  try {
    return JSON.stringify(JSON.parse(json), null, 2);
  } catch {
    return json;
  }
}

export function FoldedText({ name, text }: { name: string; text: string }): ReactElement {
  return <Fold summary={<span className="muted">{name}</span>}>{() => <pre>{text}</pre>}</Fold>;
}

type Call = NonNullable<MessageView['tool_calls']>[number];

function ToolCall({ call, result }: { call: Call; result: MessageView | undefined }): ReactElement {
  const given = Object.entries(call.arguments).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const summary = (
    <>
      <ToolTag name={call.name} />
      <code className="muted cut">{given.join(', ')}</code>
    </>
  );
  return (
    <Fold summary={summary}>
      {() => <pre>{[...given, `→ ${result ? indented(result.content) : 'no result yet'}`].join('\n')}</pre>}
    </Fold>
  );
}

function Message({ message, later }: { message: MessageView; later: MessageView[] }): ReactNode {
  const { role, content, reasoning, tool_calls = [] } = message;
  if (role === 'tool') return null;
  if (role !== 'assistant') return <FoldedText name={role === 'system' ? 'Instructions' : 'Briefing'} text={content} />;
  return (
    <>
      {reasoning && <FoldedText name="Reasoning" text={reasoning} />}
      {content && <p className="said prose">{content}</p>}
      {tool_calls.map((call) => (
        <ToolCall key={call.id} call={call} result={later.find((each) => each.tool_call_id === call.id)} />
      ))}
    </>
  );
}

/** The model's words in full, and all else folded. Each call holds its result. */
export function Messages({ messages }: { messages: MessageView[] }): ReactNode {
  return messages.map((message, index) => <Message key={index} message={message} later={messages.slice(index)} />);
}

const outcomeTones: Record<AgentAction['outcome'], Tone> = {
  done: 'green',
  refused: 'red',
  waiting: 'yellow',
  withheld: 'gray',
};

/** What a run really did, which stands before whatever the model says. */
export function Actions({ run: { actions, path } }: { run: Pick<ConversationRun, 'actions' | 'path'> }): ReactNode {
  if (actions.length === 0 && path === 'llm') return <p className="muted">No action.</p>;
  return actions.map(({ outcome, detail }, index) => (
    <p key={index} className="tagged">
      <Tag tone={outcomeTones[outcome]}>{outcome === 'waiting' ? 'asked' : outcome}</Tag>
      <span className="prose">{detail}</span>
    </p>
  ));
}
