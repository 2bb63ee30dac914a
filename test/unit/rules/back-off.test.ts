import { describe, expect, it } from 'vitest';
import { backOffMs } from '../../../domain/budget/back-off.js';
import { settingsWith } from '../../support/rules.js';

const settings = settingsWith({ monitor_interval: 20 });
const waitSeconds = (why, refusals, pauses) => (backOffMs(why, { refusals, pauses }, settings) ?? 0) / 1000;

describe('the back-off from failed creates', () => {
  it.each([
    ['no_credit', [60, 60, 60]],
    ['bad_key', [60, 60, 60]],
    ['invalid', [0, 0, 60]],
    ['taken', [0, 0, 2]],
    ['unanswered', [0, 0, 2]],
  ])('after one, two and three that are %s is %j seconds', (why, seconds) => {
    expect([1, 2, 3].map((refusals) => waitSeconds(why, refusals, 0))).toEqual(seconds);
  });

  it('doubles with each pause, up to 5 minutes for what another offer may cure and 15 for the rest', () => {
    expect([0, 1, 2, 5000].map((pauses) => waitSeconds('taken', 9, pauses))).toEqual([2, 4, 8, 300]);
    expect([0, 1, 2, 5000].map((pauses) => waitSeconds('no_credit', 9, pauses))).toEqual([60, 120, 240, 900]);
  });
});
