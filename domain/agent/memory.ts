import { oneLine, plural } from '../format.js';
import { clipToTokens, lineTokens, section, tokensOf } from './budget.js';
import type { ChatMessage } from './llm.js';
import { statementsIn } from './orders.js';
import { asData } from './outside-text.js';
import type { AgentAction } from './views.js';

export interface OperatorMessage {
  at: string;
  /** With its `[Operator]` mark. */
  text: string;
  /** What the run that read it did and said. */
  answer?: string;
  /** The action lines of the notes that were made of it. */
  noted?: string[];
}

/** An ended run as later prompts hold it. */
export interface Recap {
  run: number;
  at: string;
  /** From the briefing to the answer. */
  messages: ChatMessage[];
  operatorMessages: OperatorMessage[];
  /** The details of what it did. */
  actionLines: string[];
  /** Nobody spoke, and it did at most what the planner proposed. */
  isRoutine?: boolean;
}

/** The rolling summary and the runs since. It is made by rule, not by the model, so it cannot drift or invent. */
export interface Memory {
  compactedRuns: number;
  operatorMessages: OperatorMessage[];
  actionLines: string[];
  recent: Recap[];
}

export const emptyMemory: Memory = { compactedRuns: 0, operatorMessages: [], actionLines: [], recent: [] };

const keptActions = 8;
const keptOperatorMessages = 200;
const keptRoutineRuns = 2;
const latestMessages = 10;

const minuteOf = (at: string): string => `${at.slice(0, 10)} ${at.slice(11, 16)}`;
const operatorLine = ({ at, text }: OperatorMessage): string => `${text} (${minuteOf(at)})`;

export const actionLineOf = (detail: string): string => asData(oneLine(detail, 160));

export const describeActions = (actions: readonly AgentAction[]): string[] =>
  actions.filter((action) => action.outcome === 'done').map((action) => actionLineOf(action.detail));

/** Every request pays for the recent runs, and an older routine one says nothing that the status does not. */
export function remember(memory: Memory, recap: Recap): Memory {
  const recent = [...memory.recent, recap];
  const stale = recent.filter(({ isRoutine }) => isRoutine).slice(0, -keptRoutineRuns);
  return { ...memory, recent: recent.filter((each) => !stale.includes(each)) };
}

const lastingWords = /\b(never|always|from now on|standing|until|no longer|any ?more|whenever|under no|remember)\b/i;
const ruleWords = /\b(do not|don['’]?t|avoid|only|must|prefer|keep|leave|unless|at most|at least|forget|ignore)\b/i;

/** How likely a message is to hold beyond its run: 0 for a question, up to 3. */
function lastingness({ text }: OperatorMessage): number {
  const statements = statementsIn(text);
  if (lastingWords.test(statements)) return 3;
  if (ruleWords.test(text)) return statements === '' ? 1 : 2;
  return statements === '' ? 0 : 1;
}

/** The most lasting first and, among equals, the newest, which may overrule the others. */
const byImportance = (messages: readonly OperatorMessage[]): OperatorMessage[] =>
  messages
    .map((message) => ({ message, rank: lastingness(message) }))
    .reverse()
    .sort((a, b) => b.rank - a.rank)
    .map(({ message }) => message);

/** Moves the oldest runs into the summary until the rest fit `maxTokens`. */
export function compact(memory: Memory, maxTokens: number): Memory {
  let left = maxTokens;
  const lastToGo = memory.recent.findLastIndex((recap) => {
    left -= tokensOf(recap.messages);
    return left < 0;
  });
  if (lastToGo === -1) return memory;
  const going = memory.recent.slice(0, lastToGo + 1);
  const said = [...memory.operatorMessages, ...going.flatMap((recap) => recap.operatorMessages)];
  const distinct = said.filter(({ text }, index) => said.findLastIndex((other) => other.text === text) === index);
  const kept = new Set(byImportance(distinct).slice(0, keptOperatorMessages));
  const actionLines = going.flatMap((recap) =>
    recap.actionLines.map((actionLine) => `- ${minuteOf(recap.at)}: ${actionLine}`),
  );
  return {
    compactedRuns: memory.compactedRuns + going.length,
    operatorMessages: distinct.filter((message) => kept.has(message)),
    actionLines: [...memory.actionLines, ...actionLines].slice(-keptActions),
    recent: memory.recent.slice(lastToGo + 1),
  };
}

export interface Summary {
  lines: string[];
  /** Messages that read as standing instructions and found no room. */
  crowdedOut: OperatorMessage[];
}

/** The operator's words come first, verbatim, then the answers to them. The agent's own deeds get the room that is left. */
export function summarize(memory: Memory, maxTokens: number): Summary {
  if (memory.compactedRuns === 0) return { lines: [], crowdedOut: [] };
  const opening = `Summary of ${plural(memory.compactedRuns, 'earlier run')}.`;
  const heading = 'What the operator said, oldest first. Standing instructions hold. Only what "You:" shows was done:';
  const room = maxTokens - lineTokens([opening, heading]);
  const bare = (message: OperatorMessage): string[] => [clipToTokens(operatorLine(message), room - 1)];
  const answered = (message: OperatorMessage): string[] => [
    ...bare(message),
    ...(message.answer ? [`  You: ${message.answer}`] : []),
  ];
  const ranked = byImportance(memory.operatorMessages);
  const shown = new Map<OperatorMessage, string[]>();
  let left = room;
  const showWhileRoom = (messages: readonly OperatorMessage[], linesOf: typeof bare): void => {
    for (const message of messages) {
      const added = lineTokens(linesOf(message)) - lineTokens(shown.get(message) ?? []);
      if (added > left) return;
      left -= added;
      shown.set(message, linesOf(message));
    }
  };
  const instructions = ranked.filter((message) => lastingness(message) >= 2);
  showWhileRoom(instructions, bare);
  if (shown.size === instructions.length)
    showWhileRoom(ranked.slice(0, Math.max(latestMessages, shown.size)), answered);
  const said = memory.operatorMessages.flatMap((message) => shown.get(message) ?? []);
  const lines = said.length === 0 ? [opening] : [opening, heading, ...said];
  return {
    lines: [...lines, ...section('Your last actions:', memory.actionLines.toReversed(), maxTokens - lineTokens(lines))],
    crowdedOut: ranked.filter((message) => lastingness(message) === 3 && !shown.has(message)),
  };
}
