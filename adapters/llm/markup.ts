import type { ChatMessage, ToolCall, ToolSpec } from '../../domain/agent/llm.js';

const callMarkup =
  /<\/?(?:\w+:)?tool_call>|<function(?:=|_calls?>)|<invoke name=|\[TOOL_CALLS\]|<\|(?:python_tag|tool_call)|<｜(?:tool▁call|DSML)|\bto=functions\./g;
const controlTag = /<(?=[|｜]|\/?(?:tool_call|tool_response|think|s|(?:start|end)_of_turn)>|(?:function|parameter)=)/g;
const controlBracket = /\[(?=\/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)\])/g;
const longestQuotedCall = 2000;

/** Servers turn a template's markers into control tokens wherever they stand, so a log could forge a turn or a call. */
export const defuse = (text: string): string => text.replace(controlTag, '‹').replace(controlBracket, '⟦');

export const hasCallMarkup = (text: string): boolean => text.search(callMarkup) >= 0;

/** Markup, bare JSON, or a line that starts `tool {"…` or `tool(name=…`. Merely naming a tool is prose. */
export function hasCallInText(text: string, tools: readonly ToolSpec[]): boolean {
  if (hasCallMarkup(text)) return true;
  const spellings = [
    /"(?:name|tool|function)"\s*:\s*"([\w-]+)"/g,
    /^[ \t`[*-]*(\w+)[ \t]*(?:\(?\{\s*["}]|\(\w+ ?=|\(\)\]?$)/gm,
    /\bdefault_api[.:](\w+)/g,
  ];
  const named = spellings.flatMap((spelling) => Array.from(text.matchAll(spelling), (match) => match[1]));
  return tools.some((tool) => named.includes(tool.name));
}

/** Some templates open `<think>` in the prompt, so that only its end shows. A cut-off reply never closes it. */
export function splitThinking(text: string): { thinking: string; answer: string } {
  const end = text.lastIndexOf('</think>');
  const rest = end < 0 ? text : text.slice(end + '</think>'.length);
  const start = rest.includes('<think>') ? rest.indexOf('<think>') : rest.length;
  const thinking = text.slice(0, Math.max(end, 0)) + rest.slice(start);
  return { thinking: thinking.replace(/<\/?think>/g, '').trim(), answer: rest.slice(0, start).trim() };
}

/** A parser that takes quoted markup for a call leaves the quotation behind, open or empty. */
export function hasGuttedQuote(content: string): boolean {
  const pieces = content.split('```');
  if (pieces.length % 2 === 0) return true;
  if (pieces.some((piece, index) => index % 2 === 1 && /^(?:\w*\n)?\s*$/.test(piece))) return true;
  const prose = pieces.filter((_, index) => index % 2 === 0).join(' ');
  return prose.split('`').length % 2 === 0 || /(?:^|\s)``(?:[\s.,]|$)/.test(prose);
}

const lettersOf = (text: string): string => text.replace(/\\[nrt]|[^\p{L}\p{N}]/gu, '');

/** Whether the call, with all its values, stands as markup in text that the model was given to read. */
export function echoesMarkup(call: Pick<ToolCall, 'name' | 'arguments'>, messages: readonly ChatMessage[]): boolean {
  const values = Object.values(call.arguments).map((value) => lettersOf(JSON.stringify(value)));
  if (values.length === 0) return false;
  const parts = [lettersOf(call.name), ...values];
  return messages
    .filter((message) => message.role !== 'assistant')
    .flatMap((message) => message.content.split(callMarkup).slice(1))
    .map((quoted) => lettersOf(quoted.slice(0, longestQuotedCall)))
    .some((quoted) => parts.every((part) => quoted.includes(part)));
}
