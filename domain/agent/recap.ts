import { oneLine } from '../format.js';
import { deedsOf } from './account.js';
import { closeExchanges } from './exchanges.js';
import { isFromOperator, isProgress, operatorTextOf } from './folding.js';
import { notedPrefix } from './forgetting.js';
import type { ChatMessage } from './llm.js';
import { describeActions, type Recap } from './memory.js';
import type { Notification } from './notification.js';
import type { Outcome, RunRecord } from './outcome.js';
import { asData } from './outside-text.js';

/** A run that the LLM saw through. */
export interface Transcript {
  run: number;
  at: string;
  briefing: ChatMessage;
  exchanges: ChatMessage[];
  seen: readonly Notification[];
}

/** The run as later prompts hold it. Null when it only watched machines come up. */
export function recapOf(
  { run, at, briefing, exchanges, seen }: Transcript,
  { actions, situation }: RunRecord,
  { summary }: Outcome,
): Recap | null {
  if (actions.length === 0 && seen.every(isProgress)) return null;
  const said = seen.filter(isFromOperator);
  const actionLines = describeActions(actions);
  const noted = said.length === 1 ? actionLines.filter((line) => line.startsWith(notedPrefix)) : [];
  const deeds = oneLine(deedsOf(actions), 240);
  const answer = asData(`${deeds} ${oneLine(summary, 240)}`);
  return {
    run,
    at,
    messages: [briefing, ...closeExchanges(exchanges, summary)],
    operatorMessages: said.map((message) => ({ at: message.at, text: operatorTextOf(message), answer, noted })),
    actionLines,
    isRoutine: said.length === 0 && actions.every(({ tool }) => situation.proposal.some((call) => call.tool === tool)),
  };
}
