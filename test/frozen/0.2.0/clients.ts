import { connectAgent, MarketClient } from 'drover';
import type { Api, FleetClient } from './shapes.js';

/** Every method still takes what it took, and answers with nothing that 0.2.0 could not. */
export const api: Api = new MarketClient({ url: 'http://127.0.0.1:1236' });
export const connect: (env?: Record<string, string | undefined>) => Promise<FleetClient> = connectAgent;

/** Makes every field required, so that the loss of an optional one shows, and turns `any` into a type that fits nothing. */
type Whole<T> = 0 extends 1 & T ? { isAny: true } : T extends object ? { [K in keyof T]-?: Whole<T[K]> } : T;

type Replies = { [Method in keyof Api]: Awaited<ReturnType<Api[Method]>> };
type TodaysReplies = { [Method in keyof Api]: Awaited<ReturnType<MarketClient[Method]>> };

export const withOptionalFields = (replies: Whole<TodaysReplies>): Whole<Replies> => replies;
