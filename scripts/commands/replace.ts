import { type Command, Option } from 'commander';
import type { DroverClient } from '../../api/client.js';
import { DroverError } from '../../domain/errors.js';
import { labelsOf } from '../../domain/rollout/moves.js';
import type { Rollout } from '../../domain/rollout/rollout.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print, relativeTime } from '../client/output.js';
import { fields, table } from '../client/table.js';

interface ReplaceOptions extends JsonOption {
  outdated?: boolean;
  cancel?: boolean;
}

function describeRollout(rollout: Rollout | null): string {
  if (rollout === null) return 'There has been no rollout. Start one with: drover replace INSTANCE, or --outdated';
  const { state, note, replaced, skipped, remaining } = rollout;
  const head = fields([
    ['Rollout', `${state}: ${note}`],
    ['Started', relativeTime(rollout.started_at)],
    ['Ended', rollout.ended_at && relativeTime(rollout.ended_at)],
  ]);
  const fateAt = (place: number): string =>
    state !== 'active' ? 'not replaced' : place === 0 ? 'under way' : 'waiting';
  const rows = [
    ...replaced.map(({ label, by, also = [] }) => ({ label, fate: `replaced by ${labelsOf([by, ...also])}` })),
    ...skipped.map(({ label, why }) => ({ label, fate: `skipped: ${why}` })),
    ...remaining.map(({ label }, place) => ({ label, fate: fateAt(place) })),
  ];
  if (rows.length === 0) return head;
  return `${head}\n\n${table(rows, [
    { title: 'instance', cell: ({ label }) => label },
    { title: 'progress', cell: ({ fate }) => fate },
  ])}`;
}

function send(drover: DroverClient, instance: string | undefined, options: ReplaceOptions): Promise<Rollout | null> {
  if (instance === undefined) {
    if (options.cancel) return drover.cancelRollout();
    return options.outdated ? drover.replace({ outdated: true }) : drover.rollout();
  }
  if (options.cancel || options.outdated) {
    throw new DroverError('invalid', 'Give only one of an instance, --outdated and --cancel.');
  }
  return drover.replace({ instance });
}

async function replace(instance: string | undefined, options: ReplaceOptions): Promise<void> {
  print(options, await send(connect(), instance, options), describeRollout);
}

export function register(program: Command): void {
  clientCommand(program, 'replace', 'replace machines one at a time, or with no argument show how far that has come')
    .argument('[instance]', 'a label, a market id or a uuid')
    .option('--outdated', 'every machine whose image, variables or commands differ from the settings')
    .addOption(new Option('--cancel', 'end the rollout, and kill a replacement that is starting').conflicts('outdated'))
    .action(replace);
}
