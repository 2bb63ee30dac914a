import type { Db } from '../../adapters/postgres/database.js';
import { addCounts, type Count } from '../../adapters/postgres/metrics.js';
import { type Llm, LlmError } from '../../domain/agent/llm.js';
import { type Provider, ProviderError, wrapCalls } from '../../domain/market/provider.js';

/** Counting neither delays nor fails the call that it counts. */
function count(db: Db, ...counts: Count[]): void {
  addCounts(db, counts).catch(() => {});
}

/** The same market, with its failures counted for `/metrics`. */
export function meterMarket(db: Db, market: Provider): Provider {
  const countError = (kind: string): void => count(db, { name: `${market.name}_errors`, kind, value: 1 });
  const metered = <T>(call: () => Promise<T>): Promise<T> =>
    call().catch((error: unknown) => {
      if (error instanceof ProviderError) countError(error.kind);
      throw error;
    });
  return {
    ...wrapCalls(market, metered),
    account: () => metered(market.account),
    async rent(order, mayStillSend) {
      const outcome = await market.rent(order, mayStillSend);
      if (outcome.kind !== 'rented' && outcome.kind !== 'unsent') countError(`create_${outcome.kind}`);
      return outcome;
    },
  };
}

/** The same LLM, with its requests, time and tokens counted for `/metrics`. */
export function meterLlm(db: Db, llm: Llm): Llm {
  return {
    get model(): string {
      return llm.model;
    },
    async complete(request) {
      const startedAt = performance.now();
      const ended = (kind: string): Count[] => [
        { name: 'llm_requests', kind, value: 1 },
        { name: 'llm_seconds', kind, value: (performance.now() - startedAt) / 1000 },
      ];
      const reply = await llm.complete(request).catch((error: unknown) => {
        if (error instanceof LlmError) count(db, ...ended('failed'));
        throw error;
      });
      count(
        db,
        ...ended('answered'),
        { name: 'llm_tokens', kind: 'prompt', value: reply.usage.promptTokens },
        { name: 'llm_tokens', kind: 'completion', value: reply.usage.completionTokens },
      );
      return reply;
    },
  };
}
