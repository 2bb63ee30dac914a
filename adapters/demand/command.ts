import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { type DemandDocument, parseDocument, parseJson, tasks } from './document.js';
import { type DocumentReader, maxReplyMib } from './reader.js';
import { runShell, type ShellCommand } from './shell.js';

export interface CommandSource extends ShellCommand {
  kind: 'command';
  /** For `drover doctor`. A command may print secrets that drover does not know, so no stored error quotes it. */
  quotesOutput?: boolean;
}

export function commandReader(source: CommandSource, timeoutMs: number): DocumentReader {
  const closing = new AbortController();
  return {
    name: 'DEMAND_COMMAND',
    close: async () => closing.abort(),
    async read() {
      const limits = { timeoutMs, maxMib: maxReplyMib, signal: closing.signal };
      const { stdout, stderr, problem } = await runShell(source, limits);
      try {
        if (problem !== null) throw new Error(problem);
        return documentIn(stdout.trim());
      } catch (error) {
        const said = source.quotesOutput
          ? lastWords(source, problem === null ? [stdout, stderr] : [stderr, stdout])
          : '';
        throw new Error(said === '' ? messageOf(error) : `${messageOf(error)}. It said "${said}"`);
      }
    },
  };
}

function documentIn(output: string): DemandDocument {
  if (output === '') throw new Error('it printed nothing');
  if (output.startsWith('{')) return parseDocument(parseJson(output));
  // Stricter than a number that a person types: "1 200" is two numbers here.
  const pending = tasks.safeParse(/^"?([\d.e+]+)"?$/.exec(output)?.[1]).data;
  if (pending === undefined) throw new Error('it printed neither one number, 0 or more, nor a JSON object');
  return parseDocument({ pending, running: 0 });
}

const wordsIn = (text: string): string[] => text.split(/[\s'"`=:@/?&;|()<>]+/).filter((word) => word.length >= 4);

/** The last line of the first output that has one. Any argument of the command may be a password, so none is repeated. */
function lastWords({ command, env }: ShellCommand, outputs: string[]): string {
  const line = outputs.map((text) => text.trim().split('\n').at(-1)).find(Boolean) ?? '';
  const secretValues = Object.entries(env).filter(
    ([name, value]) => /pass|token|key|secret|auth/i.test(name) || /:\/\/.*@/.test(value),
  );
  const hidden = [command.replace(/^[\w./-]+\s/, ''), ...secretValues.map(([, value]) => value)].flatMap(wordsIn);
  const longestFirst = hidden.sort((a, b) => b.length - a.length);
  return oneLine(
    longestFirst.reduce((left, word) => left.replaceAll(word, '…'), line),
    200,
  );
}
