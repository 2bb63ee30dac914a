import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../domain/format.js';
import type { Provider } from '../../domain/market/provider.js';
import { minuteMs } from '../../domain/time.js';

/** How long the others wait for a market, once one of them has finished. */
const patienceMs = 5000;
const stalledAfterMs = 10 * minuteMs;

interface Round {
  startedMs: number;
  /** Null until it has ended. It is kept until a caller has taken it. */
  result: PromiseSettledResult<void> | null;
  ended: Promise<void>;
}

/**
 * Makes a job that runs on every market side by side, so that one that hangs holds up no other. A market that is left
 * behind carries on, and a later call joins it, or throws its failure and starts it again.
 */
export function acrossMarkets<Ctx>(
  work: (ctx: Ctx, market: Provider) => Promise<void>,
): (ctx: Ctx, markets: readonly Provider[]) => Promise<void> {
  const rounds = new WeakMap<Provider, Round>();

  function begin(ctx: Ctx, market: Provider): Round {
    const ended = Promise.allSettled([work(ctx, market)]).then(([result]) => {
      round.result = result;
    });
    const round: Round = { startedMs: performance.now(), result: null, ended };
    rounds.set(market, round);
    return round;
  }

  return async (ctx, markets) => {
    const late = markets.map((market) => rounds.get(market)?.result);
    const current = markets.map((market) => {
      const round = rounds.get(market);
      return { market, round: round?.result === null ? round : begin(ctx, market) };
    });
    const endings = current.map(({ round }) => round.ended);
    await Promise.race([
      Promise.all(endings),
      Promise.race(endings).then(() => sleep(patienceMs, null, { ref: false })),
    ]);

    for (const { market, round } of current) if (round.result !== null) rounds.delete(market);
    for (const result of [...current.map(({ round }) => round.result), ...late])
      if (result?.status === 'rejected') throw result.reason;
    const stalled = current.find(
      ({ round }) => round.result === null && performance.now() - round.startedMs > stalledAfterMs,
    );
    if (stalled !== undefined)
      throw new Error(
        `It has not finished on ${stalled.market.words.title} in ${formatDuration(stalledAfterMs / 1000)}.`,
      );
  };
}
