import { expect, it } from 'vitest';
import { defaultSettings, settingKeys } from '../../../domain/schemas/settings/index.js';
import { readDraft, textOf } from '../../../ui/settings/drafts.js';
import { merged } from '../../../ui/settings/merge.js';

it.each([
  ['target_proofs_hr', ['1,200', '1200', '1 200', '1,200 proofs/h', '1,200 audio minutes/h', '1,200.0'], 1200],
  ['target_proofs_hr', ['1.125', '1.1250'], 1.125],
  ['max_dph', ['$1,200.00', '$1200.00/h', '1200'], 1200],
  ['max_dph', ['1.200', '1,2', '$1.20/h'], 1.2],
  ['max_log_lines', ['10,000'], 10_000],
  ['bench_timeout', ['2 h 5 min', '2h5m', '7500 s'], 7500],
  ['scale_down_delay', ['0', '0s'], 0],
] as const)('the page reads %s from %j', (key, texts, value) => {
  expect(texts.map((text) => readDraft(key, text))).toEqual(texts.map(() => value));
});

it.each([
  ['target_proofs_hr', '1.200', /could mean 1200 or 1\.2\./],
  ['max_dph', '1,200', /could mean 1200 or 1\.2\./],
  ['bench_timeout', '2', /needs a unit: 2s, 2m, 2h or 2d/],
  ['target_proofs_hr', '2 k', /must be a number/],
] as const)('the page refuses %s as %j', (key, text, message) => {
  expect(() => readDraft(key, text)).toThrow(message);
});

it('the page reads back every setting as it shows it', () => {
  const schedule = [{ cron: '0 22 * * *', zone: 'Europe/Berlin', set: { min_proofs_hr: 0, scaling: 'demand' } }];
  for (const settings of [defaultSettings, { ...defaultSettings, schedule }]) {
    for (const key of settingKeys) expect(readDraft(key, textOf(key, settings[key])), key).toEqual(settings[key]);
  }
});

it('an edit keeps the variables and entries that somebody else added, changed or removed', () => {
  const base = { same: '1', myEdit: '1', myDrop: '1', theirEdit: '1', theirDrop: '1', both: '1' };
  const mine = { same: '1', myEdit: '2', theirEdit: '1', theirDrop: '1', both: 'mine', myNew: '1' };
  const theirs = { same: '1', myEdit: '1', myDrop: '1', theirEdit: '2', both: 'theirs', theirNew: '1' };
  expect(merged('env', base, mine, theirs)).toEqual({
    same: '1',
    myEdit: '2',
    theirEdit: '2',
    both: 'mine',
    myNew: '1',
    theirNew: '1',
  });
  const [a, b, c, d, e] = [1, 2, 3, 4, 5].map((hour) => ({ cron: `0 ${hour} * * *` }));
  expect(merged('schedule', [a, b, c], [a, c, d], [a, b, e])).toEqual([a, d, e]);
});
