import { fact } from '../../adapters/postgres/facts.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { type OfferQuery, type Provider, ProviderError } from '../../domain/market/provider.js';
import { hourMs } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { isQuotaLow, searchKey } from './offers.js';
import { usableMarkets } from './usable.js';

/** The latest answers, which all processes share. */
const answersFact = fact<{ key: string; at: string; why: string | null }[]>('why_no_offers');
const mostAnswers = 10;

async function askMarket(ctx: Needs, market: Provider, query: OfferQuery): Promise<string | null> {
  const key = searchKey(market, query);
  const allowance = await market.searchAllowance();
  const answers = (await answersFact.read(ctx.db)) ?? [];
  const stored = answers.find((each) => each.key === key && ctx.clock.nowMs() - Date.parse(each.at) < hourMs);
  if (stored !== undefined && allowance.cacheMs > 0) return stored.why;
  if (isQuotaLow(allowance)) return null;
  const why = await market.whyNoOffers(query);
  const others = answers.filter((each) => each.key !== key);
  await answersFact.write(ctx.db, [...others, { key, at: ctx.clock.now(), why }].slice(-mostAnswers));
  return why;
}

/** For a query that found nothing: which term is at fault, or null when no market can say. It costs a few searches. */
export async function whyNoOffers(ctx: Needs<'markets'>, query: OfferQuery): Promise<string | null> {
  const answers = await Promise.all(
    (await usableMarkets(ctx, await readSettings(ctx.db))).map((market) =>
      askMarket(ctx, market, query).catch((error: unknown) => {
        if (error instanceof ProviderError) return null;
        throw error;
      }),
    ),
  );
  return answers.filter((why) => why !== null).join(' ') || null;
}
