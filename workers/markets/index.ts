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

/** The adapter of each market that the environment has a key for. */
export function createMarkets(
  environment: Pick<Environment, 'vast'>,
  { shared, timeoutMs }: { shared?: SharedMarketState; timeoutMs?: number } = {},
): [Provider, ...Provider[]] {
  const { origin, pacing } = environment.vast;
  const vast = createVast({
    origin,
    apiKey: requireVastKey(environment),
    pace: pacing ? (shared?.pace('vast') ?? localPace()) : null,
    quota: shared?.value('vast', 'search_quota'),
    nowMs: shared?.nowMs,
    timeoutMs,
  });
  return [vast];
}
