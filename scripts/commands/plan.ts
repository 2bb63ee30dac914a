import type { Command } from 'commander';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { linesOf } from '../client/input-lines.js';
import { jsonText } from '../client/output.js';

const longestLineMb = 32;

function jsonOf(line: string | null): unknown {
  if (line === null) throw new DroverError('invalid', `It is over the limit of ${longestLineMb} MB.`);
  try {
    return JSON.parse(line.trim());
  } catch (error) {
    const hint = 'Give one whole snapshot on each line, as "jq -c" writes it.';
    throw new DroverError('invalid', `It is not JSON (${oneLine(messageOf(error), 100)}). ${hint}`);
  }
}

/** Resolves once the line has left, or to false when nobody reads any more. */
const writeLine = (value: unknown): Promise<boolean> =>
  new Promise((resolve) => process.stdout.write(`${jsonText(value, 0)}\n`, (error) => resolve(!error)));

async function planLines(): Promise<void> {
  const { plan } = await import('../../domain/planner/index.js');
  const { parseSnapshot } = await import('../../domain/schemas/snapshot.js');
  let lineNumber = 0;
  // A bad line is answered too, so that a program that waits for each answer stays in step.
  const answerTo = (line: string | null): unknown => {
    try {
      return plan(parseSnapshot(jsonOf(line)));
    } catch (cause) {
      const error = `Line ${lineNumber}: ${oneLine(messageOf(cause), 1000)}`;
      console.error(error);
      process.exitCode = 1;
      return { error };
    }
  };
  for await (const line of linesOf(process.stdin, longestLineMb * 1e6)) {
    lineNumber++;
    if (line?.trim() !== '' && !(await writeLine(answerTo(line)))) return;
  }
}

export function register(program: Command): void {
  program
    .command('plan')
    .description('run the planner alone, with no servers: a JSON snapshot a line in, a JSON plan a line out')
    .requiredOption('--stdin', 'read snapshots, such as GET /api/agent/snapshot gives, from standard input')
    .action(planLines);
}
