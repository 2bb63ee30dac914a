import { describe, expect, it } from 'vitest';
import { defaultSettings, parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { filterProblem } from '../../../workers/markets/filters.js';

describe('a setting', () => {
  it.each([
    ['load_timeout', ['90m', '1h30m', ' 1 hour 30 min ', '1.5H', '1,5h', 5400, '5400'], 5400],
    ['agent_debounce', ['500ms', 0.5, '0.5s'], 0.5],
    ['max_dph', [8.5, '8.5', ' $8.50 ', '8,5'], 8.5],
    ['target_proofs_hr', ['1200', '1 200', '1,200.0', '1.2e3'], 1200],
    ['scaling', ['demand', ' Demand '], 'demand'],
    ['env', [{ A: 1, B: 'x' }, '{"A":"1","B":"x"}'], { A: '1', B: 'x' }],
    ['run_command', ['a\nb', 'a\r\nb\r\n'], 'a\nb'],
    ['image', [null, '', '  '], null],
    ['max_instances', [null], 20],
  ])('%s reads the same however it is typed', (key, spellings, value) => {
    for (const typed of spellings) expect(parseSettingsPatch({ [key]: typed })).toEqual({ [key]: value });
  });

  it.each([
    [{ max_dph: -1 }, /max_dph must be a number from 0 to .*, not -1/],
    [{ max_dph: '' }, /max_dph must be a number/],
    [{ max_dph: true }, /max_dph must be a number/],
    [{ max_dph: 'Infinity' }, /max_dph must be a number/],
    [{ max_dph: '0x10' }, /max_dph must be a number/],
    [{ target_proofs_hr: '1,200' }, /target_proofs_hr must be a number .* not "1,200"/],
    [{ max_instances: 2.5 }, /max_instances must be a whole number/],
    [{ load_timeout: '3 fortnights' }, /load_timeout must be a duration .* such as "90m"/],
    [{ load_timeout: '1h30' }, /load_timeout must be a duration/],
    [{ monitor_interval: 0 }, /monitor_interval must be a duration from 50ms/],
    [{ autonomy: 'yolo' }, /autonomy must be one of auto, approve, observe/],
    [{ offer_filter: 'gpu_rum>10' }, /offer_filter: .*gpu_ram/s],
    [{ env: { 'A B': '1' } }, /env.A B must be a variable name/],
    [{ env: { DROVER_NODE_TOKEN: 'x' } }, /env.DROVER_NODE_TOKEN must be a variable name that drover does not set/],
    [{ onstart: 'x'.repeat(4049) }, /onstart must be at most 4048 characters/],
    [{ image: 'a\0b' }, /image must not hold a NUL/],
    [{ target_proof_hr: 1 }, /no setting "target_proof_hr". Did you mean "target_proofs_hr"/],
    [{ constructor: 1 }, /no setting "constructor"/],
    [[], /must be a JSON object/],
    ['target_proofs_hr=3', /must be a JSON object/],
  ])('refuses bad input %# by name', (patch, message) => {
    expect(() => parseSettingsPatch(patch, filterProblem)).toThrow(message);
  });

  it('accepts its own default, so that settings can be read and written back', () => {
    expect(parseSettingsPatch(defaultSettings, filterProblem)).toEqual(defaultSettings);
  });
});
