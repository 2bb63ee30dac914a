import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import colours from 'picocolors';
import { ApiError, type DroverClient } from '../../api/client.js';
import { readNumber } from '../../domain/quantities.js';
import { toIso } from '../../domain/time.js';
import type { LogLine } from '../../domain/views/replies.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, jsonText, plainLines, print, utcTime } from '../client/output.js';

interface Options extends JsonOption {
  follow?: boolean;
  tail: string;
  source?: string;
}

const pollMs = 1000;
const pageLines = 1000;

const describe = ({ ts, src, text }: LogLine): string =>
  `${colours.dim(`${utcTime(toIso(ts))} ${plainLines(src)}`)} ${plainLines(text)}`;

export function register(program: Command): void {
  clientCommand(program, 'logs', "show a machine's log, or drover's own")
    .argument('[instance]', "a label, a market id or a uuid; without one, drover's own log")
    .option('-f, --follow', 'keep printing until the machine is gone; with --json, one object a line')
    .option('-n, --tail <lines>', 'start this many lines from the end', '200')
    .option('--source <name>', 'only one source, such as setup, benchout or run')
    .action(async (instance: string | undefined, options: Options, command: Command) => {
      const client = connect();
      const query = { tail: lineCount(options.tail, command), source: options.source };
      if (instance === undefined) {
        if (options.follow || options.source) command.error('--follow and --source need an instance.');
        return show(options, await client.request('GET', '/api/manager-logs', { query }));
      }
      const { uuid } = await client.instance(instance);
      const lines = await client.logs(uuid, query);
      if (!options.follow) return show(options, lines);
      stream(options, lines);
      await follow(client, uuid, lines.at(-1)?.seq ?? 0, options);
    });
}

function lineCount(text: string, command: Command): number {
  const count = readNumber(text);
  return count ?? command.error(`--tail must be a number of lines, not ${JSON.stringify(text)}.`);
}

function show(options: Options, lines: LogLine[]): void {
  print(options, lines, () => lines.map(describe).join('\n') || 'Nothing has been logged.');
}

function stream(options: Options, lines: readonly LogLine[]): void {
  for (const line of lines) console.log(options.json ? jsonText(line, 0) : describe(line));
}

/** It waits out a restart of drover, and carries on from the last line that it printed. */
async function follow(client: DroverClient, uuid: string, lastSeq: number, options: Options): Promise<void> {
  let after = lastSeq;
  let isAway = false;
  for (;;) {
    try {
      const { label, destroyed_at, kill_reason } = await client.instance(uuid);
      const lines = await client.logs(uuid, { after, tail: pageLines, source: options.source });
      stream(options, lines);
      after = lines.at(-1)?.seq ?? after;
      isAway = false;
      if (lines.length === pageLines) continue;
      if (destroyed_at !== null) return console.error(plainLines(`${label} is gone: ${kill_reason}`));
    } catch (error) {
      if (!(error instanceof ApiError) || (error.status >= 400 && error.status < 429)) throw error;
      if (!isAway) console.error('drover does not answer. Waiting for it…');
      isAway = true;
    }
    await sleep(pollMs);
  }
}
