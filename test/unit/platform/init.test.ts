import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Command } from 'commander';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { defaultSettings, parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { register } from '../../../scripts/commands/init.js';
import { readFleetFile } from '../../../scripts/setup/fleet-file.js';
import { readEnvironment } from '../../../workers/environment.js';
import { filledIn } from '../../support/blanks.js';
import { tempDir } from '../../support/temp-dir.js';

async function init(dir: string, ...flags: string[]): Promise<(name: string) => string> {
  vi.spyOn(console, 'log').mockImplementation(() => {});
  const program = new Command().exitOverride().configureOutput({ writeErr: () => {} });
  register(program);
  await program.parseAsync(['init', dir, ...flags], { from: 'user' });
  return (name) => readFileSync(join(dir, name), 'utf8');
}

const uncommented = (text: string): string => text.replace(/^# /gm, '');

const example = (name: string): string => readFileSync(`deploy/fleet.${name}.yaml`, 'utf8');

function typeAtTerminal(text: string): void {
  const spies = [
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Object.assign(Readable.from([text]), { isTTY: true })),
    vi.spyOn(process.stderr, 'write').mockReturnValue(true),
    vi.spyOn(console, 'error').mockImplementation(() => {}),
  ];
  onTestFinished(() => spies.forEach((spy) => void spy.mockRestore()));
}

describe('drover init', () => {
  it('writes a fleet file that rents nothing and shows every setting at its default', async () => {
    const text = (await init(tempDir()))('fleet.yaml');
    expect(parseSettingsPatch(parse(text))).toMatchObject({ max_dph: 0, image: null, markets: ['vast'] });
    expect(parseSettingsPatch(parse(uncommented(text)))).toEqual(defaultSettings);
  });

  it('writes a private .env that runs the demo, and whose examples are all valid', async () => {
    const dir = tempDir();
    const text = (await init(dir))('.env');
    expect(statSync(join(dir, '.env')).mode & 0o077).toBe(0);
    expect(text.match(/^\w+_API_KEY=$/gm)).toEqual(['VAST_API_KEY=', 'RUNPOD_API_KEY=']);
    expect(readEnvironment({}, dir).wantsDemo).toBe(true);
    expect(readEnvironment({}, tempDir({ '.env': uncommented(text) })).imageLogin).toMatch(/^-u USER/);
  });

  it('keeps a file that is already there', async () => {
    const read = await init(tempDir({ '.env': 'VAST_API_KEY=mine' }));
    expect(read('.env')).toBe('VAST_API_KEY=mine');
    expect(read('fleet.yaml')).toContain('max_dph: 0');
  });

  it.each([
    ['generic', 'generic'],
    ['cuzk', 'curio'],
    [' Curio', 'curio'],
  ])('with --workload %j writes the %s file', async (flag, name) => {
    expect((await init(tempDir(), '--workload', flag))('fleet.yaml')).toBe(example(name));
  });

  it.each([
    ['\n', 'generic'],
    ['whisper\n2\n', 'curio'],
  ])('asks at a terminal, and takes %j for the %s file', async (typed, name) => {
    typeAtTerminal(typed);
    expect((await init(tempDir()))('fleet.yaml')).toBe(example(name));
  });

  it('writes nothing for an unknown kind, or a question that is left unanswered', async () => {
    const dir = tempDir();
    await expect(init(dir, '--workload', 'whisper')).rejects.toThrow('generic or cuzk');
    typeAtTerminal('');
    await expect(init(dir)).rejects.toThrow('Nothing was written');
    expect(readdirSync(dir)).toEqual([]);
  });
});

describe('a blank in a fleet file', () => {
  const read = (text: string) => readFleetFile(join(tempDir({ 'fleet.yaml': text }), 'fleet.yaml'));

  it('is named in a warning while the file has no budget', async () => {
    const warn = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    expect(await read(example('generic'))).toMatchObject({ max_dph: 0, image: null });
    expect(warn.mock.lastCall[0].match(/(?<=line \d+, )\w+/g).join()).toBe(
      'target_proofs_hr,max_dph,image,bench_command,run_command',
    );
  });

  it('is refused by its name and line once the file could rent machines', async () => {
    const text = filledIn(example('curio'), { CURIO_DB_HOST: '""' }).replaceAll('\n', '\r\n');
    const line = text.split('\n').findIndex((each) => each.includes('CURIO_DB_HOST:')) + 1;
    await expect(read(text)).rejects.toThrow(`a blank is not filled in.\n  line ${line}, env.CURIO_DB_HOST: the host`);
  });

  it('is filled by a script below its comment', async () => {
    expect(await read('max_dph: 1\nrun_command: | # FILL IN: the worker\n  work\n')).toMatchObject({ max_dph: 1 });
  });
});
