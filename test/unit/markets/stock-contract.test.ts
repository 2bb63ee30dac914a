import { describe } from 'vitest';
import { providerContract } from '../../support/provider-contract.js';
import { stockProvider } from '../../support/stock-market/adapter.js';
import { startStockMarket } from '../../support/stock-market/server.js';

describe('the adapter of a market with text ids, unnamed hosts and stock by type', () => {
  providerContract({ connect: stockProvider, start: startStockMarket });
});
