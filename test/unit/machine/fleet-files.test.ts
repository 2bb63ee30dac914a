import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseSettingsPatch } from '../../../domain/schemas/settings/index.js';

describe.each(['deploy/fleet.curio.yaml', 'deploy/fleet.generic.yaml'])('%s', (file) => {
  const settings = parseSettingsPatch(parse(readFileSync(file, 'utf8')));

  it('rents nothing until the operator sets a budget', () => {
    expect(settings.max_dph).toBe(0);
  });

  it.each(['params_command', 'bench_command', 'run_command'] as const)('has a %s that bash can parse', (key) => {
    expect(settings[key]).toBeTruthy();
    expect(spawnSync('bash', ['-n'], { input: settings[key] ?? '', encoding: 'utf8' }).stderr).toBe('');
  });
});

it('gives a Curio node at min_rate the time to finish the 10 proofs that it may have claimed', () => {
  const { drain_timeout = 0, min_rate = 0 } = parseSettingsPatch(
    parse(readFileSync('deploy/fleet.curio.yaml', 'utf8')),
  );
  expect((drain_timeout / 3600) * min_rate).toBeGreaterThan(10);
});
