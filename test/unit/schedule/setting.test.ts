import { describe, expect, it } from 'vitest';
import { describeEntry } from '../../../domain/schedule/entry.js';
import { parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { parseFleetFile } from '../../../scripts/setup/fleet-file.js';

const night = { cron: '0 22 * * *', zone: 'Europe/Berlin', set: { target_proofs_hr: 200 } };
const read = (schedule: unknown) => parseSettingsPatch({ schedule }).schedule;

describe('the schedule setting', () => {
  it.each([
    ['a list', [night]],
    ['its JSON', JSON.stringify([night], null, 2)],
    ['one entry alone', night],
    ['loose typing', [{ cron: ' 0  22\t*\u00a0* * ', zone: 'europe/berlin ', set: { target_proofs_hr: '200' } }]],
  ])('takes %s', (_name, given) => {
    expect(read(given)).toEqual([night]);
  });

  it.each([[null], [''], ['[]']])('is emptied by %j', (given) => {
    expect(read(given)).toEqual([]);
  });

  it.each([
    [undefined, 'UTC'],
    ['utc', 'UTC'],
    ['America/New York', 'America/New_York'],
    ['Europe/Kyiv', 'Europe/Kyiv'],
  ])('stores the zone %j as %s', (zone, stored) => {
    expect(read([{ ...night, zone }])).toEqual([{ ...night, zone: stored }]);
  });

  it.each([
    [{ cron: '22:00' }, /^schedule\[1\]\.cron must be a minute, an hour, .* not "22:00"\.$/],
    [{ cron: '0 24 * * *' }, /cron must be .*Invalid value for hour: 24/],
    [{ cron: '0 0 22 * * * 2030' }, /cron must be a minute/],
    [{ cron: undefined }, /cron must be a minute/],
    [{ cron: '0 0 30 2 *' }, /"0 0 30 2 \*" never comes/],
    [{ cron: '* * * * * *' }, /at most once a minute/],
    [{ zone: 'Berlin' }, /zone must be a time zone .* not "Berlin"/],
    [{ zone: 'BST' }, /zone must be a time zone .* not "BST"/],
    [{ timezone: 'UTC' }, /takes only cron, zone, set, not "timezone"/],
    [{ set: { max_dph: 50 } }, /set: takes only target_proofs_hr, min_proofs_hr, scaling, not "max_dph"/],
    [{ set: { target: 5 } }, /Did you mean "target_proofs_hr"/],
    [{ set: {} }, /set must give at least one of/],
    [{ set: { target_proofs_hr: -1 } }, /set\.target_proofs_hr must be a number from 0/],
    [{ set: { scaling: 'auto' } }, /set\.scaling must be one of target, demand/],
  ])('refuses an entry with %j, and says which and why', (change, message) => {
    expect(() => read([night, { ...night, ...change }])).toThrow(message);
    expect(() => read(JSON.stringify([night, { ...night, ...change }]))).toThrow(message);
  });

  it('refuses what is no list, and a list that is too long', () => {
    expect(() => read('0 22 * * *')).toThrow(/schedule must be a list, or its JSON, such as \[\{"cron"/);
    expect(() => read(Array(100_000).fill(night))).toThrow('schedule must have at most 50 entries');
  });

  it('describes an entry in words', () => {
    expect(describeEntry(night)).toBe('At 22:00 (Europe/Berlin): target_proofs_hr=200');
    expect(describeEntry({ cron: '30 6 * * sat', zone: 'UTC', set: { scaling: 'demand', min_proofs_hr: 0 } })).toBe(
      'At 06:30, on Saturday (UTC): min_proofs_hr=0, scaling=demand',
    );
  });
});

it.each([
  ['indented', 'schedule:\n  - cron: 0 22 * * *\n    zone: Europe/Berlin\n    set:\n      target_proofs_hr: 200'],
  ['not indented', 'schedule:\n- cron: 0 22 * * *\n  set:\n    target_proofs_hr: 200\n  zone: Europe/Berlin'],
  ['as JSON', `schedule: ${JSON.stringify([night], null, 2)}`],
])('a fleet file may hold the list %s', (_name, text) => {
  expect(parseFleetFile(`${text}\ntarget_proofs_hr: 500\n`)).toEqual({ schedule: [night], target_proofs_hr: 500 });
});
