import { lineTokens, section, tokenShare, tokensOf, toolTokens } from './budget.js';
import { fitExchanges } from './exchanges.js';
import { instructionsFor } from './instructions.js';
import type { ChatMessage, ToolSpec } from './llm.js';
import { compact, type Memory, type OperatorMessage, summarize } from './memory.js';
import { asData } from './outside-text.js';
import type { Note } from './views.js';

/** Below this a briefing says too little to decide on, so no budget squeezes a prompt further. */
export const leastRoomTokens = 1000;
const remindingTokens = 100;
const notesHeading = 'Notes:';

export interface PromptParts {
  /** From `roomIn`. */
  roomTokens: number;
  unit: string;
  notes: readonly Note[];
  memory: Memory;
  briefing: string;
  /** What this run has said since its briefing. */
  exchanges: readonly ChatMessage[];
  /** The details of this run's actions, as a reminder if its first exchanges find no room. */
  actionLines: readonly string[];
}

export interface Prompt {
  messages: ChatMessage[];
  /** Another object than the one given when runs were compacted. */
  memory: Memory;
  /** Notes and standing instructions that found no room. */
  crowdedOut: (Note | OperatorMessage)[];
}

/** What the instructions and the tool definitions take in every prompt. */
export const fixedTokens = (tools: readonly ToolSpec[], unit: string): number =>
  toolTokens(tools) +
  tokensOf([
    { role: 'system', content: `${instructionsFor(unit)}\n\n\n\n` },
    { role: 'user', content: '' },
  ]);

export const roomIn = (budgetTokens: number, tools: readonly ToolSpec[], unit: string): number =>
  Math.max(leastRoomTokens, budgetTokens - fixedTokens(tools, unit));

const noteLine = (note: Note): string =>
  `- #${note.id} ${note.author === 'operator' ? `[Operator] ${note.text}` : asData(note.text)}`;

export const notesFit = (notes: readonly Note[], roomTokens: number): boolean =>
  lineTokens([notesHeading, ...notes.map(noteLine)]) <= tokenShare('notes', roomTokens);

/** This run's own messages. When its first exchanges have to go, the briefing says what they did. */
function currentRun({ briefing, exchanges, actionLines }: PromptParts, maxTokens: number): ChatMessage[] {
  const opening: ChatMessage = { role: 'user', content: briefing };
  const left = maxTokens - lineTokens([briefing]);
  const whole = fitExchanges(exchanges, left);
  if (whole.length === exchanges.length) return [opening, ...whole];
  const reminding = Math.min(left, Math.max(remindingTokens, Math.floor(left / 4)));
  const reminder = section('Already done in this run, so do not repeat it:', actionLines, reminding - 1);
  const content = [briefing, '', ...reminder].join('\n').trimEnd();
  return [{ role: 'user', content }, ...fitExchanges(exchanges, left - reminding)];
}

/**
 * One system message, the recent runs and this one, within the budget. What changes least comes first, and runs are
 * compacted half the room at a time, so that most requests begin with the one before.
 */
export function composePrompt(parts: PromptParts): Prompt {
  const { roomTokens } = parts;
  const notes = section(notesHeading, parts.notes.map(noteLine), tokenShare('notes', roomTokens));
  const summaryTokens = tokenShare('summary', roomTokens);
  const forRuns = roomTokens - lineTokens(notes) - summaryTokens;
  const current = currentRun(parts, forRuns);

  const reserve = parts.exchanges.length === 0 ? tokenShare('work', roomTokens) : 0;
  const forRecent = forRuns - tokensOf(current) - reserve;
  const fits = compact(parts.memory, forRecent) === parts.memory;
  const memory = fits ? parts.memory : compact(parts.memory, forRecent / 2);
  const summary = summarize(memory, summaryTokens);

  const system = [instructionsFor(parts.unit), notes.join('\n'), summary.lines.join('\n')].filter(Boolean).join('\n\n');
  return {
    messages: [{ role: 'system', content: system }, ...memory.recent.flatMap((recap) => recap.messages), ...current],
    memory,
    crowdedOut: [...parts.notes.filter((note) => !notes.includes(noteLine(note))), ...summary.crowdedOut],
  };
}
