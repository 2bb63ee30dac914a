import type { Command } from 'commander';
import { marketTitle } from '../../domain/market/markets.js';
import { unitWords } from '../../domain/unit.js';
import { releasedMarket } from '../../domain/views/released.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { connect } from './connect.js';
import { clientCommand, type JsonOption, print } from './output.js';
import { fleetUnit } from './unit.js';

function outcomeFor({ label, state, market = releasedMarket }: InstanceView, drain: boolean, tasks: string): string {
  if (state === 'killed') return `${label} was killed already.`;
  if (!drain) return `Killed ${label}. It bills until ${marketTitle(market)} confirms that it is gone.`;
  return state === 'running' || state === 'draining'
    ? `Draining ${label}. It is destroyed when its ${tasks} are done, or after drain_timeout.`
    : `Killed ${label}: it was not running, so it had no ${tasks} to finish.`;
}

async function end(names: string[], drain: boolean, options: JsonOption & { reason?: string }): Promise<void> {
  const drover = connect();
  // All are looked up first, so that one mistyped name ends none.
  const instances = await Promise.all(names.map(drover.instance));
  const { many } = unitWords(await fleetUnit());
  for (const instance of instances) {
    await drover.kill(instance.uuid, { drain, ...(options.reason !== undefined && { reason: options.reason }) });
    if (!options.json) console.log(outcomeFor(instance, drain, many));
  }
  if (options.json) print(options, { ok: true }, String);
}

/** `kill` and `drain` differ only in whether a running machine may finish its proofs. */
export function registerEnding(program: Command, name: 'kill' | 'drain', description: string): void {
  clientCommand(program, name, description)
    .argument('<instance...>', 'labels, market ids or uuids')
    .option('--reason <text>', 'for the timeline and the agent')
    .action((names: string[], options) => end(names, name === 'drain', options));
}
