import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import type { DroverClient } from '../../api/client.js';
import { DroverError } from '../../domain/errors.js';
import { formatDph, oneLine } from '../../domain/format.js';
import { isPoweredOff } from '../../domain/instance/interruptions.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { duration } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

async function awaitAnswer(drover: DroverClient, asked: InstanceView, seconds: number): Promise<InstanceView> {
  const giveUpAtMs = Date.now() + seconds * 1000;
  let instance = asked;
  while (instance.state === 'resuming' && isPoweredOff(instance) && Date.now() < giveUpAtMs) {
    await sleep(300);
    instance = await drover.instance(asked.uuid);
  }
  return instance;
}

async function unpark(name: string, options: JsonOption & { reason?: string; wait: number }): Promise<void> {
  const drover = connect();
  const instance = await awaitAnswer(drover, await drover.unpark(name, options.reason), options.wait);
  const { label, state, offer } = instance;
  if (state === 'parked' || state === 'killed') {
    const events = await drover.timeline(instance.uuid);
    const since = events.slice(
      events.findLastIndex(({ from_state, to_state }) => from_state === 'parked' && to_state === 'resuming') + 1,
    );
    throw new DroverError(
      'refused',
      `${label} is ${state}: ${oneLine(since.map(({ reason }) => reason).join('; '), 1000)}.`,
    );
  }
  print(options, instance, () =>
    isPoweredOff(instance)
      ? `${label} is to start, but its market has not answered yet. See: drover instances ${label}`
      : `${label} is ${state}, and costs ${formatDph(offer.dph)} again.`,
  );
}

export function register(program: Command): void {
  clientCommand(program, 'unpark', 'start a parked machine again, within the limits')
    .argument('<instance>', 'a label, a market id or a uuid')
    .option('--reason <text>', 'for the timeline and the agent')
    .addOption(
      new Option('--wait <duration>', "how long to wait for the market's answer")
        .default(30, '30s')
        .argParser(duration),
    )
    .action(unpark);
}
