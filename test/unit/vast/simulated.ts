import { onTestFinished } from 'vitest';
import { createVast } from '../../../adapters/vast/index.js';
import { type MarketOptions, startMarket } from '../../../sim/vast/index.js';
import { apiKey } from './scripted-vast.js';

/** The simulator for the current test, and the adapter without pacing. */
export async function simulatedVast(options: MarketOptions) {
  const market = await startMarket({ machines: 'manual', apiKey, ...options });
  onTestFinished(market.close);
  return { market, vast: createVast({ origin: market.url, apiKey, pace: null }) };
}
