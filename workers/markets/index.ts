import { localPace } from '../../adapters/market/pacing.js';
import { createRunPod } from '../../adapters/runpod/index.js';
import { createVast, type VastOptions } from '../../adapters/vast/index.js';
import { type MarketName, marketNames, withoutKey } from '../../domain/market/markets.js';
import type { PaceKeeper, Provider, SharedValue } from '../../domain/market/provider.js';
import { type MarketAccess, type MarketEnvironment, requireMarketKey } from '../market-environment.js';

// This folder is the only one that may import a market's adapter.

/** What the processes of a fleet share through the database. A command that runs by itself does without. */
export interface SharedMarketState {
  pace(market: string): PaceKeeper;
  value<T>(market: string, key: string): SharedValue<T>;
  nowMs(): number;
}

interface MarketOptions {
  shared?: SharedMarketState;
  timeoutMs?: number;
}

/** Gives a market's adapter for the key of the moment: the same one, until the key is renewed. */
export type MarketSource = () => Provider;

const adapters: Record<MarketName, (options: Omit<VastOptions, 'quota'>, shared?: SharedMarketState) => Provider> = {
  vast: (options, shared) => createVast({ ...options, quota: shared?.value('vast', 'search_quota') }),
  runpod: createRunPod,
};

function openAdapter(
  name: MarketName,
  access: MarketAccess,
  apiKey: string,
  { shared, timeoutMs }: MarketOptions,
): Provider {
  const pace = access.pacing ? (shared?.pace(name) ?? localPace()) : null;
  return adapters[name]({ origin: access.origin, apiKey, pace, nowMs: shared?.nowMs, timeoutMs }, shared);
}

/** A source for each market that the environment has a key for. */
export function marketSources(environment: MarketEnvironment, options: MarketOptions = {}): MarketSource[] {
  requireMarketKey(environment);
  return marketNames.flatMap((name) => {
    const access = environment[name];
    if (access.apiKey === null) return [];
    const open = (apiKey: string): { apiKey: string; adapter: Provider } => ({
      apiKey,
      adapter: openAdapter(name, access, apiKey, options),
    });
    let current = open(access.apiKey);
    return () => {
      const apiKey = access.renewedKey?.() ?? current.apiKey;
      if (apiKey !== current.apiKey) current = open(apiKey);
      return current.adapter;
    };
  });
}

/** The adapters for the keys of this moment, for a command that ends soon. There is at least one. */
export const createMarkets = (environment: MarketEnvironment, options?: MarketOptions): Provider[] =>
  marketSources(environment, options).map((source) => source());

/** The markets that the environment has no key for. They have their words, and make no call. */
export const keylessMarkets = (environment: MarketEnvironment): Provider[] =>
  marketNames
    .filter((name) => environment[name].apiKey === null)
    .map((name) => withoutKey(openAdapter(name, environment[name], 'none', {})));
