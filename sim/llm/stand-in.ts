import { plural } from '../../domain/format.js';
import { type Call, type ChatRequest, currentRun, objectIn, type Speech } from './protocol.js';

/** The calls listed under the prompt's last `Planner's proposal:`. */
export function proposalIn(prompt: string): Call[] {
  const lines = prompt.split('\n');
  const heading = lines.findLastIndex((line) => line.startsWith("Planner's proposal:"));
  if (heading < 0) return [];
  return lines.slice(heading + 1).flatMap((line) => {
    const [, name, json] = /^- (\w+_instance) (\{.*\})\s*$/.exec(line) ?? [];
    const values = objectIn(json);
    return name === undefined || values === null ? [] : [{ name, arguments: values }];
  });
}

function outcomeOf(results: Record<string, unknown>[]): string {
  if (results.length === 0) return 'the planner proposes no change, so I made none.';
  const refused = results.filter((result) => 'error' in result).length;
  const made = `I followed the planner with ${plural(results.length, 'call')}`;
  return refused === 0 ? `${made}.` : `${made}, of which ${refused} failed.`;
}

/** The demo's model: it does what the planner proposes, and says that it is a script. */
export function standIn(request: ChatRequest): Speech {
  if (request.tools === undefined) return { text: 'Scripted stand-in: earlier runs followed the planner.' };
  const { prompt, results } = currentRun(request);
  const calls = proposalIn(prompt);
  if (results.length === 0 && calls.length > 0) return { calls };
  const closing = `Scripted stand-in: ${outcomeOf(results)}`;
  if (!prompt.includes('[Operator] ')) return { text: closing };
  const status = prompt.split('\n').findLast((line) => line.startsWith('Status: ')) ?? '';
  return { text: `${closing} Thank you for your message; a script cannot act on it. ${status}`.trim() };
}
