import { allHandlersFinished } from '@temporalio/workflow';
import type { InboxItem } from '../agent-messages.js';
import { isHistoryFull, isHistoryLong } from '../history.js';

/** What a run of the agent's workflow goes by from its first event to its last. */
export interface AgentRules {
  /** Continue as new between two runs. */
  isHistoryLong(): boolean;
  /** Continue as new in the middle of a run. */
  isHistoryFull(): boolean;
  changesSettings(item: InboxItem): boolean;
}

export const agentRules: AgentRules = {
  // An update that waits for a run would be cut off.
  isHistoryLong: () => isHistoryLong() && allHandlersFinished(),
  isHistoryFull,
  changesSettings: ({ kind }) => kind === 'config',
};
