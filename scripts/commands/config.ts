import type { Command } from 'commander';
import type { SettingsPatch } from '../../api/client.js';
import { type ConfigChange, patchOf } from '../../domain/audit/entry.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine, plural } from '../../domain/format.js';
import { sameValue } from '../../domain/instance/spec.js';
import { didYouMean } from '../../domain/suggest.js';
import type { Agreement, ConfigPreview } from '../../domain/views/replies.js';
import { assignments, wholeNumber } from '../client/arguments.js';
import { confirm, type YesOption } from '../client/confirm.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print, utcTime } from '../client/output.js';
import { describeChanges, spellValue } from '../client/setting-values.js';
import { table } from '../client/table.js';

type ChangeOptions = JsonOption & YesOption & { dryRun?: boolean; check?: boolean };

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

/** Shows what `patch` would do, and asks if that sheds machines. Without `--yes`, `send` is refused if others would go. */
async function change(
  patch: SettingsPatch,
  options: ChangeOptions,
  send = async (agreed: Agreement): Promise<object> => (await connect().changeConfig(patch, agreed)).settings,
): Promise<void> {
  const drover = connect();
  const [preview, schema] = await Promise.all([drover.previewConfig(patch), drover.configSchema()]);
  const { changes, sheds } = preview;
  if (changes.length > 0 && !options.json) console.log(describeChanges(changes, schema));
  if (sheds.length > 0) console.error(describeSheds(preview));
  if (preview.may_change !== undefined) console.error(preview.may_change);
  if (options.check) {
    if (changes.length > 0) process.exitCode = 2;
    return print(options, preview, () =>
      changes.length === 0 ? 'Nothing differs.' : `The file differs in ${plural(changes.length, 'setting')}.`,
    );
  }
  if (options.dryRun)
    return print(options, preview, () => `Dry run: ${plural(changes.length, 'setting')} would change.`);
  if (sheds.length > 0) await confirm('Go ahead?', options);
  const outcome = changes.length === 0 ? 'Nothing to change.' : `Changed ${plural(changes.length, 'setting')}.`;
  print(options, await send(options.yes ? {} : { sheds: sheds.map(({ uuid }) => uuid) }), () => outcome);
}

function set(args: string[], options: ChangeOptions): Promise<void> {
  const given = Object.entries(assignments(args, 'max_dph=5'));
  return change(Object.fromEntries(given.map(([key, text]) => [key, text.trim() === 'null' ? null : text])), options);
}

async function apply(file: string, options: ChangeOptions & { exact?: boolean }): Promise<void> {
  const { readFleetFile } = await import('../setup/fleet-file.js');
  const given = await readFleetFile(file);
  // The default of a scheduled target is 0, which would stop the fleet until the next entry.
  const scheduled = given.schedule?.flatMap(({ set }) => Object.keys(set)) ?? [];
  const restored = options.exact ? await connect().configSchema() : [];
  const defaults = restored.filter(({ key }) => !scheduled.includes(key)).map(({ key }) => [key, null]);
  await change({ ...Object.fromEntries(defaults), ...given }, options);
}

const headingOf = ({ id, at, by, via, reason }: ConfigChange): string =>
  oneLine(`Change ${id}, ${utcTime(at)}, by ${by} (${via})${reason === null ? '' : `: ${reason}`}`);

async function history({ json = false, limit }: JsonOption & { limit: number }): Promise<void> {
  const drover = connect();
  const [all, schema] = await Promise.all([drover.configHistory({ limit }), drover.configSchema()]);
  const describe = (each: ConfigChange): string =>
    `${headingOf(each)}\n${describeChanges(each.changes, schema).replace(/^/gm, '  ')}`;
  print({ json }, all, () => all.map(describe).join('\n') || 'No change of settings is on record.');
}

async function undo(options: ChangeOptions): Promise<void> {
  const drover = connect();
  const [last] = await drover.configHistory({ limit: 1 });
  if (last === undefined) throw new DroverError('refused', 'No change of settings is on record.');
  if (!options.json) console.log(`Taking back: ${headingOf(last)}`);
  await change(patchOf(last.changes, 'from'), options, (agreed) => drover.undoConfig(last.id, agreed));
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
    .option('--exact', 'restore the default of every setting that the file leaves out')
    .option('--check', 'change nothing, and exit 2 if something differs')
    .action(apply);
  clientCommand(config, 'history', 'show who changed which settings, oldest first')
    .option('--limit <count>', 'how many of the latest changes', wholeNumber, 20)
    .action(history);
  changeCommand(config, 'undo', 'take back the last change of settings').action(undo);
}
