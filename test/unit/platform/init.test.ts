import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { defaultSettings, parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { register } from '../../../scripts/commands/init.js';
import { readEnvironment } from '../../../workers/environment.js';
import { tempDir } from '../../support/temp-dir.js';

async function init(dir: string): Promise<(name: string) => string> {
  vi.spyOn(console, 'log').mockImplementation(() => {});
  const program = new Command();
  register(program);
  await program.parseAsync(['init', dir], { from: 'user' });
  return (name) => readFileSync(join(dir, name), 'utf8');
}

const uncommented = (text: string): string => text.replace(/^# /gm, '');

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
});
