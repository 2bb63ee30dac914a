import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { parseFleetFile } from '../../../scripts/setup/fleet-file.js';
import { filledIn } from '../../support/blanks.js';

const settingsIn = (file: string) => parseSettingsPatch(parse(readFileSync(file, 'utf8')));

it.each(['curio', 'generic'])('rents nothing with the %s file until the operator sets a budget', (name) => {
  expect(settingsIn(`deploy/fleet.${name}.yaml`).max_dph).toBe(0);
});

/** With the examples in its comments as the commands. */
function filledInGeneric() {
  const text = readFileSync('deploy/fleet.generic.yaml', 'utf8').replace('# params_command:', 'params_command:');
  const examples = [...text.matchAll(/^# For example: (.*)\n(\w+):/gm)].map(([, command, key]) => [key, command]);
  expect(examples).toHaveLength(2);
  return parseFleetFile(filledIn(text, Object.fromEntries(examples)));
}

it.each([
  ['Curio', () => settingsIn('deploy/fleet.curio.yaml')],
  ['generic', filledInGeneric],
  ['example', () => settingsIn('examples/redis-queue/fleet.yaml')],
])('gives the %s file three commands that bash can parse', (_name, read) => {
  const { params_command, bench_command, run_command } = read();
  for (const input of [params_command, bench_command, run_command]) {
    expect(input).toBeTruthy();
    expect(spawnSync('bash', ['-n'], { input, encoding: 'utf8' }).stderr).toBe('');
  }
});

it('gives a Curio node at min_rate the time to finish the 10 proofs that it may have claimed', () => {
  const { drain_timeout = 0, min_rate = 0 } = settingsIn('deploy/fleet.curio.yaml');
  expect((drain_timeout / 3600) * min_rate).toBeGreaterThan(10);
});
