import type { Command } from 'commander';
import { DroverError } from '../../domain/errors.js';
import { oneLine, plural } from '../../domain/format.js';
import { connect } from '../client/connect.js';
import { clientCommand, print } from '../client/output.js';
import { printTakeover, type TakeoverOptions } from '../client/takeover.js';

async function save(file: string, url: string, options: TakeoverOptions): Promise<void> {
  const { saveFleet } = await import('../setup/saved-fleet.js');
  const saved = await saveFleet(url, options.dryRun ? null : file);
  const live = saved.instances.filter(({ state }) => state !== 'killed');
  const starting = live.filter(({ state }) => state !== 'running');
  const counts = { instances: live.length, bad_hosts: saved.bad_hosts.length, host_rates: saved.host_perf.length };
  const contents = `${plural(counts.instances, 'live instance')}, ${plural(counts.bad_hosts, 'bad host')} and ${plural(counts.host_rates, 'benchmark')}`;
  print(options, { ok: true, ...counts }, () =>
    [
      `${options.dryRun ? 'Dry run: would save' : 'Saved'} ${contents} in ${oneLine(file)}.`,
      ...(starting.length > 0
        ? [`Not yet running: ${starting.length}. It is safest to wait for them and save again.`]
        : []),
      `Next, stop vast-manager, start drover, and run: drover import ${oneLine(file)}`,
    ].join('\n'),
  );
}

async function importFleet(source: string, options: TakeoverOptions & { save?: string }): Promise<void> {
  if (options.save !== undefined) return save(options.save, source, options);
  if (/^https?:\/\//i.test(source)) {
    const message = `The two cannot run together, so first save its state: drover import --save fleet.json ${oneLine(source)}`;
    throw new DroverError('invalid', message);
  }
  const { readSavedFleet } = await import('../setup/saved-fleet.js');
  const saved = await readSavedFleet(source);
  await printTakeover(options, await connect().importFleet({ saved, dry_run: options.dryRun ?? false }));
}

export function register(program: Command): void {
  clientCommand(program, 'import', "save vast-manager's state, or take over the machines in such a file")
    .argument('<file|url>', "the saved file or, with --save, vast-manager's address")
    .option('--save <file>', 'read a running vast-manager into this file')
    .option('--dry-run', 'show what would happen, and change nothing')
    .action(importFleet);
}
