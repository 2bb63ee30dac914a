import { createVast, localPace } from '../../adapters/vast/index.js';
import type { PaceKeeper, Provider, SharedValue } from '../../domain/market/provider.js';
import { type Environment, requireVastKey } from '../environment.js';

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

function vastSource(environment: Pick<Environment, 'vast'>, { shared, timeoutMs }: MarketOptions): MarketSource {
  const { origin, pacing, renewedKey } = environment.vast;
  const open = (apiKey: string): { apiKey: string; adapter: Provider } => ({
    apiKey,
    adapter: createVast({
      origin,
      apiKey,
      pace: pacing ? (shared?.pace('vast') ?? localPace()) : null,
      quota: shared?.value('vast', 'search_quota'),
      nowMs: shared?.nowMs,
      timeoutMs,
    }),
  });
  let current = open(requireVastKey(environment));
  return () => {
    const apiKey = renewedKey?.() ?? current.apiKey;
    if (apiKey !== current.apiKey) current = open(apiKey);
    return current.adapter;
  };
}

/** A source for each market that the environment has a key for. */
export function marketSources(
  environment: Pick<Environment, 'vast'>,
  options: MarketOptions = {},
): [MarketSource, ...MarketSource[]] {
  return [vastSource(environment, options)];
}

/** The adapters for the keys of this moment, for a command that ends soon. */
export function createMarkets(
  environment: Pick<Environment, 'vast'>,
  options?: MarketOptions,
): [Provider, ...Provider[]] {
  const [first, ...others] = marketSources(environment, options);
  return [first(), ...others.map((source) => source())];
}
