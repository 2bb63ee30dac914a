import { workflowInfo } from '@temporalio/workflow';
import type { AgentRules } from '../agent/rules.js';
import { mayHandOver } from './patch.js';

/** The agent takes the same steps as in 0.1.0. Only these rules were different. */
export const releasedAgentRules: AgentRules = {
  isHistoryLong: () => workflowInfo().continueAsNewSuggested || mayHandOver(),
  isHistoryFull: () => workflowInfo().historyLength > 7000,
  changesSettings: ({ text }) => text.startsWith('[Config changed]'),
};
