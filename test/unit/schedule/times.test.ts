import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cronOf } from '../../../domain/schedule/entry.js';
import { comingChanges, dueEntries } from '../../../domain/schedule/times.js';
import { dayMs, hourMs, minuteMs, toIso } from '../../../domain/time.js';
import { seeded, settingsWith } from '../../support/rules.js';

const entry = (cron: string, set: object = { target_proofs_hr: 1 }, zone = 'Europe/Berlin') => ({ cron, zone, set });
const ms = Date.parse;

/** The times at which a monitor that looks every 10 minutes for four hours finds it due. */
function firings(cron: string, from: string): string[] {
  return Array.from({ length: 24 }, (_, pass) => ms(from) + pass * 10 * minuteMs + 500).flatMap((sinceMs) =>
    dueEntries([entry(cron)], sinceMs, sinceMs + 10 * minuteMs).map(({ atMs }) => toIso(atMs).slice(11, 16)),
  );
}

describe('when the clocks change', () => {
  const [spring, autumn] = ['2026-03-28T23:05:00Z', '2026-10-24T23:05:00Z'];

  it.each(['30 2 * * *', '30 2,14 * * *'])('%s comes once, at the end of the hour that is skipped', (cron) => {
    expect(firings(cron, spring)).toEqual(['01:00']);
  });

  it.each(['30 2 * * *', '30 2,14 * * *'])('%s comes once in the hour that repeats', (cron) => {
    expect(firings(cron, autumn)).toEqual(['00:30']);
  });

  it.each([spring, autumn])('an hourly entry keeps its pace from %s', (from) => {
    expect(firings('30 * * * *', from)).toEqual(['23:30', '00:30', '01:30', '02:30']);
  });

  it('two entries in the skipped hour keep the order of their times of day', () => {
    const [early, late] = [entry('15 2 * * *'), entry('45 2 * * *', { target_proofs_hr: 2 })];
    expect(dueEntries([late, early], ms(spring), ms(spring) + 4 * hourMs).map(({ entry }) => entry)).toEqual([
      early,
      late,
    ]);
    const settings = settingsWith({ schedule: [late, early] });
    expect(comingChanges(settings, ms(spring))[0]).toEqual({ at: '2026-03-29T01:00:00.000Z', set: late.set });
  });
});

describe('what is due', () => {
  it('is due from its very instant, and not again', () => {
    const [schedule, atMs] = [[entry('0 22 * * *')], ms('2026-01-10T21:00:00Z')];
    const count = (since: number, now: number) => dueEntries(schedule, atMs + since, atMs + now).length;
    expect([count(-9, -1), count(-1, 0), count(0, 1), count(0, dayMs - 1)]).toEqual([0, 1, 0, 0]);
  });

  it('is each entry once after an outage of years', () => {
    const schedule = [entry('* * * * *'), entry('0 0 29 2 *')];
    const due = dueEntries(schedule, ms('2020-01-01T00:00:00Z'), ms('2026-01-10T12:00:30Z'));
    expect(due.map(({ atMs }) => toIso(atMs))).toEqual(['2024-02-28T23:00:00.000Z', '2026-01-10T12:00:00.000Z']);
  });

  it('leaves the settings as applying every missed time would, and as the coming changes foretold', () => {
    const entries = fc.record({
      cron: fc.constantFrom('0 22 * * *', '30 2 * * *', '0 6 * * 1-5', '0 1,3 * * *', '0 */4 * * *', '0 0 * * 0'),
      zone: fc.constantFrom('UTC', 'Europe/Berlin', 'Australia/Lord_Howe', 'America/Santiago'),
      set: fc.oneof(fc.record({ target_proofs_hr: fc.nat(3) }), fc.record({ min_proofs_hr: fc.nat(3) })),
    });
    const days = fc.constantFrom('2026-03-28', '2026-04-04', '2026-09-05', '2026-10-03', '2026-10-24');
    const minutes = fc.nat(24 * 60).map((count) => count * minuteMs);
    fc.assert(
      fc.property(fc.array(entries, { maxLength: 4 }), days, minutes, minutes, (schedule, day, offsetMs, awayMs) => {
        const [sinceMs, nowMs] = [ms(day) + offsetMs, ms(day) + offsetMs + awayMs];
        const before = settingsWith({ schedule });
        const after = (steps) => Object.assign({ ...before }, ...steps.map(({ set }) => set));
        const everyTime = schedule
          .flatMap((each) =>
            cronOf(each)
              .nextRuns(8, new Date(sinceMs))
              .map((at) => ({ at: at.getTime(), set: each.set })),
          )
          .filter(({ at }) => at <= nowMs)
          .sort((a, b) => a.at - b.at);
        expect(after(dueEntries(schedule, sinceMs, nowMs).map(({ entry }) => entry))).toEqual(after(everyTime));
        expect(after(comingChanges(before, sinceMs).filter(({ at }) => ms(at) <= nowMs))).toEqual(after(everyTime));
      }),
      { ...seeded, numRuns: 100 },
    );
  });
});

describe('the coming changes', () => {
  const nowMs = ms('2026-01-10T12:00:00Z');
  const changesOf = (schedule, appliedMs?: number) =>
    comingChanges(settingsWith({ target_proofs_hr: 1, schedule }), nowMs, appliedMs);

  it('leave out what changes nothing, however often it comes, and reach as far as the next change', () => {
    expect(changesOf([entry('* * * * *')])).toEqual([]);
    expect(changesOf([entry('* * * * *'), entry('0 0 1 7 *', { target_proofs_hr: 1, scaling: 'demand' })])).toEqual([
      { at: '2026-06-30T22:00:00.000Z', set: { scaling: 'demand' } },
    ]);
  });

  it('begin with what is due but not yet applied', () => {
    const [first] = changesOf([entry('59 12 * * *', { target_proofs_hr: 5 })], nowMs - hourMs);
    expect(first).toEqual({ at: toIso(nowMs), set: { target_proofs_hr: 5 } });
  });

  it('are bounded for entries that undo each other every minute', () => {
    expect(changesOf([entry('*/2 * * * *'), entry('1-59/2 * * * *', { target_proofs_hr: 2 })])).toHaveLength(48);
  });
});
