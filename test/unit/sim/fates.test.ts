import { describe, expect, it } from 'vitest';
import { demoMarket } from '../../../sim/demo.js';
import { Fates } from '../../../sim/machines/fate.js';
import { generatedOffers, offerOf } from '../../../sim/vast/model-offers.js';

const offers = generatedOffers(demoMarket.seed)
  .map(offerOf)
  .filter((offer) => offer.cpu_ram_gb >= 240);

function drawAll(mishaps: boolean) {
  const fates = new Fates(demoMarket.seed, { ...demoMarket, mishaps, leastRate: 0 });
  return offers.map((offer) => fates.draw(offer, 0));
}

describe("the demo's machines", () => {
  it('take from 10 to 25 seconds to start', () => {
    const totals = drawAll(true).map(({ seconds }) => Math.round(Object.values(seconds).reduce((a, b) => a + b)));
    expect(Math.min(...totals)).toBeGreaterThanOrEqual(10);
    expect(Math.max(...totals)).toBeLessThanOrEqual(25);
  });

  it('sometimes fail, but never three in a row', () => {
    const sound = drawAll(false);
    const record = drawAll(true).map((fate, index) => (fate.failure || fate.rate !== sound[index]?.rate ? 'x' : '.'));
    expect(record.join('')).toContain('xx');
    expect(record.join('')).not.toContain('xxx');
    expect(sound.filter((fate) => fate.failure)).toEqual([]);
  });
});
