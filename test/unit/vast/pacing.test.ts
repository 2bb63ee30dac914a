import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { localPace, type Pacer } from '../../../adapters/market/pacing.js';
import { createPacer, type Endpoint } from '../../../adapters/vast/pacing.js';

let turns: Record<string, number>;

function queue(pacer: Pacer<Endpoint>, endpoint: Endpoint, name: string, isUrgent = false): void {
  void pacer.turn(endpoint, isUrgent).then(() => {
    turns[name] = performance.now();
  });
}

beforeEach(() => {
  turns = {};
  vi.useFakeTimers();
});
afterEach(() => vi.useRealTimers());

describe('pacing', () => {
  it('spaces the calls of one endpoint in order, and holds up no other', async () => {
    const pacer = createPacer(localPace());
    for (const name of ['a', 'b', 'c']) queue(pacer, 'create', name);
    queue(pacer, 'destroy', 'destroy');
    await vi.runAllTimersAsync();
    expect(turns).toEqual({ a: 0, b: 4950, c: 9900, destroy: 0 });
  });

  it('gives the next turn to an urgent look-up, however many wait', async () => {
    const pacer = createPacer(localPace());
    for (const name of ['a', 'b', 'c']) queue(pacer, 'show', name);
    await vi.advanceTimersByTimeAsync(1000);
    queue(pacer, 'show', 'urgent', true);
    await vi.runAllTimersAsync();
    expect(turns).toEqual({ a: 0, urgent: 2200, b: 4400, c: 6600 });
  });

  it('holds across processes that share a keeper', async () => {
    const keeper = localPace();
    const [one, other] = [createPacer(keeper), createPacer(keeper)];
    for (const name of ['a', 'b']) queue(one, 'destroy', name);
    for (const name of ['c', 'd']) queue(other, 'destroy', name);
    await vi.runAllTimersAsync();
    expect(Object.values(turns)).toEqual([0, 3300, 6600, 9900]);
  });

  it.each<[string, () => Promise<number>, object]>([
    ['fails', () => Promise.reject(new Error('The database is away')), { a: 0, b: 3300 }],
    ['hangs', () => new Promise(() => {}), { a: 2000, b: 7300 }],
  ])('goes on destroying, in pace, when the keeper %s', async (_, claim, expected) => {
    const pacer = createPacer({ claim });
    for (const name of ['a', 'b']) queue(pacer, 'destroy', name);
    await vi.runAllTimersAsync();
    expect(turns).toEqual(expected);
  });

  it('holds off after a complaint', async () => {
    const pacer = createPacer(localPace());
    pacer.holdOff('create', 12_000);
    queue(pacer, 'create', 'a');
    await vi.runAllTimersAsync();
    expect(turns).toEqual({ a: 12_000 });
  });

  it('refuses the 21st waiting search at once, but not a quote', async () => {
    const pacer = createPacer(localPace());
    for (let each = 0; each < 20; each++) queue(pacer, 'search', `search ${each}`);
    const refused = pacer.turn('search');
    queue(pacer, 'search', 'quote', true);
    await expect(refused).rejects.toMatchObject({ kind: 'throttled' });
    await vi.runAllTimersAsync();
    expect(turns.quote).toBe(0);
  });
});
