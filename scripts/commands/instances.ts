import type { Command } from 'commander';
import { connect } from '../client/connect.js';
import { describeInstance, instanceTable } from '../client/instances.js';
import { clientCommand, type JsonOption } from '../client/output.js';
import { allPages } from '../client/pages.js';
import { printInUnit } from '../client/unit.js';

async function showOne(name: string, options: JsonOption): Promise<void> {
  const drover = connect();
  const [instance, events] = await Promise.all([drover.instance(name), drover.timeline(name)]);
  await printInUnit(options, { ...instance, events }, describeInstance);
}

async function showAll(options: JsonOption & { all?: boolean }): Promise<void> {
  const drover = connect();
  const instances = await allPages(
    (page) => drover.instances(options.all ? page : { ...page, live: true }),
    (instance) => instance.uuid,
  );
  const none = options.all ? 'Nothing has been rented.' : 'No machine is rented. For ended ones, add --all.';
  await printInUnit(options, instances, (_, unit) => (instances.length === 0 ? none : instanceTable(instances, unit)));
}

export function register(program: Command): void {
  clientCommand(program, 'instances', "list the machines, or show one's details and timeline")
    .argument('[instance]', 'a label, a market id or a uuid')
    .option('--all', 'include those whose machine is gone')
    .action((name: string | undefined, options) => (name === undefined ? showAll(options) : showOne(name, options)));
}
