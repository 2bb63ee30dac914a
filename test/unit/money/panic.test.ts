import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createVast } from '../../../adapters/vast/index.js';
import { destroyFleet, findMachines, type Panic } from '../../../operations/budget/panic.js';
import type { FaultName } from '../../../sim/vast/faults.js';
import { startMarket } from '../../../sim/vast/index.js';
import type { Market } from '../../../sim/vast/market.js';

const labels = ['drover:eu:aaaa:1', 'drover:eu:bbbb:2'];
const spared = [null, 'drover:eu-west:aaaa:3', 'drover:e:aaaa:4', 'drover:eu', 'my drover:eu:aaaa:5'];

async function fleetOnMarket(patienceMs = 20_000): Promise<{ market: Market; panic: Panic }> {
  const market = await startMarket({ offers: [], machines: 'manual' });
  onTestFinished(market.close);
  for (const label of [...labels, ...spared]) market.addForeign({ label });
  const vast = createVast({ origin: market.url, apiKey: 'key', pace: null });
  return {
    market,
    panic: { market: vast, fleet: 'eu', patienceMs, pauseMs: 1, onGone: () => {}, onProblem: () => {} },
  };
}

const standing = (market: Market): (string | null)[] =>
  market.foreign().flatMap((rental) => (rental.destroyedAtMs === null ? [rental.label] : []));

describe('panic', () => {
  it('goes on looking until a create that was claimed just before it would show', async () => {
    const { market, panic } = await fleetOnMarket();
    const late = { ...panic, fleet: 'us', quietFromMs: Infinity };
    const finding = findMachines(late);
    await vi.waitFor(() => expect(market.requests('list')).toBeGreaterThan(4), 20_000);
    market.addForeign({ label: 'drover:us:aaaa:9' });
    expect(await finding).toHaveLength(1);
  });

  it.each<FaultName>([
    ...['destroy-throttled', 'destroy-refused', 'destroy-ignored', 'destroy-then-drop', 'outage'],
    ...['list-empty', 'list-502', 'list-error-200', 'show-502', 'show-bare-404'],
  ] as FaultName[])("destroys the fleet's machines of every installation and no other, despite %s", async (name) => {
    const { market, panic } = await fleetOnMarket();
    const machines = (await findMachines(panic)) ?? [];
    const fault = market.inject(name, { times: 7 });
    const result = await destroyFleet(panic, machines);
    expect(fault.hits).toBeGreaterThan(0);
    expect([result.gone.length, result.left, result.isComplete]).toEqual([2, [], true]);
    expect(standing(market)).toEqual(spared);
  });

  it('does not believe one empty listing', async () => {
    const { market, panic } = await fleetOnMarket();
    market.inject('list-empty');
    expect(await findMachines(panic)).toHaveLength(2);
  });

  it('destroys a machine that turns up meanwhile', async () => {
    const { market, panic } = await fleetOnMarket();
    const late = ['drover:eu:aaaa:late'];
    panic.onGone = (): void => {
      for (const label of late.splice(0)) market.addForeign({ label });
    };
    expect((await destroyFleet(panic, (await findMachines(panic)) ?? [])).gone).toHaveLength(3);
    expect(standing(market)).toEqual(spared);
  });

  it('names as left the machines that Vast keeps, although the listing has lost them', async () => {
    const { market, panic } = await fleetOnMarket();
    const machines = (await findMachines(panic)) ?? [];
    market.inject('destroy-ignored', { times: Infinity });
    market.inject('list-empty', { times: Infinity });
    expect(await destroyFleet({ ...panic, patienceMs: 300 }, machines)).toMatchObject({ gone: [], left: machines });
  });

  it('stops at once on a bad key, and believes nothing gone', async () => {
    const { market, panic } = await fleetOnMarket(3_600_000);
    const machines = (await findMachines(panic)) ?? [];
    market.inject('bad-key', { times: Infinity });
    expect(await destroyFleet(panic, machines)).toEqual({ gone: [], left: machines, isComplete: false });
    expect(await findMachines(panic)).toBeNull();
  });
});
