import type { RunStep, RunWork } from '../../adapters/postgres/agent/runs.js';
import type { ChatMessage, ToolCall } from '../../domain/agent/llm.js';
import type { AgentAction, MessageView } from '../../domain/agent/views.js';

export const briefingKey = 'briefing';

/** Under `observe` nothing would come of a call, so words will do. */
export const mustDecide = ({ proposesChange, situation }: RunWork): boolean =>
  proposesChange && situation.terms.autonomy !== 'observe';

export const actionsIn = (steps: readonly RunStep[]): AgentAction[] => steps.flatMap(({ action }) => action ?? []);

/** What followed the briefing. */
export const exchangesIn = (steps: readonly RunStep[]): ChatMessage[] =>
  steps.flatMap(({ key, message }) => (key === briefingKey || message === null ? [] : [message]));

export const callsIn = (messages: readonly ChatMessage[]): ToolCall[] =>
  messages.flatMap((message) => (message.role === 'assistant' ? (message.toolCalls ?? []) : []));

export function viewOf(message: ChatMessage): MessageView {
  const { role, content } = message;
  if (message.role === 'tool') return { role, content, tool_call_id: message.toolCallId };
  if (message.role !== 'assistant') return { role, content };
  const calls = message.toolCalls?.map(({ id, name, arguments: given }) => ({ id, name, arguments: given }));
  return {
    role,
    content,
    ...(message.reasoning && { reasoning: message.reasoning }),
    ...(calls && { tool_calls: calls }),
  };
}
