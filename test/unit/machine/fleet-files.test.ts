import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseSettingsPatch } from '../../../domain/schemas/settings/index.js';

const settingsIn = (file: string) => parseSettingsPatch(parse(readFileSync(file, 'utf8')));

it.each(['curio', 'generic'])('rents nothing with the %s file until the operator sets a budget', (name) => {
  expect(settingsIn(`deploy/fleet.${name}.yaml`).max_dph).toBe(0);
});

it.each(['params_command', 'bench_command', 'run_command'] as const)('gives Curio a %s that bash can parse', (key) => {
  const input = settingsIn('deploy/fleet.curio.yaml')[key];
  expect(input).toBeTruthy();
  expect(spawnSync('bash', ['-n'], { input, encoding: 'utf8' }).stderr).toBe('');
});

it('gives a Curio node at min_rate the time to finish the 10 proofs that it may have claimed', () => {
  const { drain_timeout = 0, min_rate = 0 } = settingsIn('deploy/fleet.curio.yaml');
  expect((drain_timeout / 3600) * min_rate).toBeGreaterThan(10);
});
