import { describe, expect, it } from 'vitest';
import { whyStalled } from '../../../domain/monitor/stalls.js';
import { hourMs, minuteMs } from '../../../domain/time.js';
import { nowMs } from '../../support/rules.js';

const judge = (signs, workerSinceMs = nowMs - hourMs) =>
  whyStalled({ task: null, unreadSinceMs: null, isUrgent: false, ...signs }, workerSinceMs, nowMs);

describe('a workflow has stalled', () => {
  it('after two failed tasks, or after one when its machine should be gone', () => {
    const attempts = [0, 1, 2].map((failures) => ({ failures, dueSinceMs: nowMs }));
    expect(attempts.map((task) => judge({ task }) !== null)).toEqual([false, false, true]);
    expect(attempts.map((task) => judge({ task, isUrgent: true }) !== null)).toEqual([false, true, true]);
  });

  it('when its machine should be gone and a worker sits on its task, but not while the task waits for a busy one', () => {
    const task = { failures: 0, dueSinceMs: nowMs - minuteMs, takenSinceMs: nowMs - 20_000 };
    expect(judge({ task, isUrgent: true })).toContain('does not answer');
    expect(judge({ task })).toBeNull();
    for (const takenSinceMs of [null, nowMs - 5000])
      expect(judge({ task: { ...task, takenSinceMs }, isUrgent: true })).toBeNull();
  });

  it('not for failures in the first seconds of a worker, which is replaying everything', () => {
    const task = { failures: 2, dueSinceMs: nowMs };
    expect(judge({ task }, nowMs - 20_000)).toBeNull();
    expect(judge({ task, isUrgent: true }, nowMs - 20_000)).not.toBeNull();
  });

  it.each([
    ['its task has waited', (sinceMs: number) => ({ task: { failures: 0, dueSinceMs: sinceMs } })],
    ['a change has gone unread', (sinceMs: number) => ({ unreadSinceMs: sinceMs })],
  ])('when %s for minutes in which a worker was up', (_what, since) => {
    expect(judge(since(nowMs - minuteMs))).toBeNull();
    expect(judge(since(nowMs - 3 * minuteMs))).toContain('in 2m');
    expect(judge(since(nowMs - hourMs), nowMs - minuteMs)).toBeNull();
  });
});
