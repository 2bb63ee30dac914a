import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { answersInTime } from '../../../operations/market/in-time.js';

const after = (ms: number, offers: number[]) => new Promise<number[]>((answer) => setTimeout(answer, ms, offers));

async function timed(...asked: Promise<number[]>[]) {
  const startMs = Date.now();
  const result = answersInTime(asked, (offers) => offers.length > 0, 20).then((all) => [all, Date.now() - startMs]);
  await vi.runAllTimersAsync();
  return result;
}

describe("the markets' answers to a search", () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  it('come as soon as all are there', async () => {
    expect(await timed(after(1, [1]), after(15, [2]))).toEqual([[[1], [2]], 15]);
  });

  it('do without a slow market once another has offers', async () => {
    expect(await timed(after(5, [1]), after(300, [2]))).toEqual([[[1], null], 25]);
  });

  it('wait for a slow market when no other has offers', async () => {
    expect(await timed(after(5, []), after(300, [2]))).toEqual([[[], [2]], 300]);
  });
});
