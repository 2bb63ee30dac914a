import type { Command } from 'commander';
import type { SettingsPatch } from '../../api/client.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine, plural } from '../../domain/format.js';
import { sameValue } from '../../domain/instance/spec.js';
import { didYouMean } from '../../domain/suggest.js';
import type { ConfigPreview } from '../../domain/views/replies.js';
import { assignments } from '../client/arguments.js';
import { confirm, type YesOption } from '../client/confirm.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';
import { describeChanges, spellValue } from '../client/setting-values.js';
import { table } from '../client/table.js';

type ChangeOptions = JsonOption & YesOption & { dryRun?: boolean };

async function get(key: string | undefined, options: JsonOption): Promise<void> {
  const drover = connect();
  const [settings, schema] = await Promise.all([drover.config(), drover.configSchema()]);
  if (key === undefined) {
    return print(options, settings, () =>
      table(schema, [
        { title: 'setting', cell: (each) => each.key },
        { title: 'set', cell: (each) => (sameValue(settings[each.key], each.default) ? '' : '*') },
        { title: 'value', cell: (each) => spellValue(settings[each.key], each.kind), maxWidth: 100 },
      ]),
    );
  }
  const setting = schema.find((each) => each.key === key.trim());
  if (setting === undefined) {
    const hint = didYouMean(key, Object.keys(settings)) || ' List them with: drover config get';
    throw new DroverError('not_found', `There is no setting "${oneLine(key, 60)}".${hint}`);
  }
  print(options, { [setting.key]: settings[setting.key] }, () => spellValue(settings[setting.key], setting.kind));
}

function describeSheds({ sheds }: ConfigPreview): string {
  const going = table(sheds, [
    { title: 'instance', cell: ({ label }) => label },
    { title: 'why', cell: ({ why }) => why },
  ]);
  return `This sheds ${plural(sheds.length, 'machine')}, after scale_down_delay:\n${going}`;
}

async function change(patch: SettingsPatch, options: ChangeOptions): Promise<void> {
  const drover = connect();
  const [preview, schema] = await Promise.all([drover.previewConfig(patch), drover.configSchema()]);
  const { changes, sheds } = preview;
  if (changes.length > 0 && !options.json) console.log(describeChanges(changes, schema));
  if (sheds.length > 0) console.error(describeSheds(preview));
  if (options.dryRun)
    return print(options, preview, () => `Dry run: ${plural(changes.length, 'setting')} would change.`);
  if (sheds.length > 0) await confirm('Go ahead?', options);
  const outcome = changes.length === 0 ? 'Nothing to change.' : `Changed ${plural(changes.length, 'setting')}.`;
  print(options, await drover.setConfig(patch), () => outcome);
}

function set(args: string[], options: ChangeOptions): Promise<void> {
  const given = Object.entries(assignments(args, 'max_dph=5'));
  return change(Object.fromEntries(given.map(([key, text]) => [key, text.trim() === 'null' ? null : text])), options);
}

async function apply(file: string, options: ChangeOptions): Promise<void> {
  const { readFleetFile } = await import('../setup/fleet-file.js');
  await change(await readFleetFile(file), options);
}

function changeCommand(config: Command, name: string, description: string): Command {
  return clientCommand(config, name, description)
    .option('--dry-run', 'show what would change, and change nothing')
    .option('-y, --yes', 'do not ask before shedding machines');
}

export function register(program: Command): void {
  const config = program.command('config').description('read and change the settings');
  clientCommand(config, 'get', 'show every setting, or the value of one').argument('[key]').action(get);
  changeCommand(config, 'set', 'change settings, all or none')
    .argument('<KEY=VALUE...>', 'KEY=null restores the default')
    .action(set);
  changeCommand(config, 'apply', 'show how a fleet file differs from the settings, and apply it')
    .argument('<file>', 'YAML or JSON, or - for standard input. Settings that it leaves out stay as they are')
    .action(apply);
}
