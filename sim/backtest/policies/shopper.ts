import { passMark, refuseLaunch } from '../../../domain/budget/guard.js';
import { afterLaunch, limitUsage } from '../../../domain/budget/usage.js';
import { shunnedHosts } from '../../../domain/health/failures.js';
import type { Instance } from '../../../domain/instance/instance.js';
import { isLeaving } from '../../../domain/instance/lifecycle.js';
import type { Offer } from '../../../domain/market/offer.js';
import { hostId, isStock } from '../../../domain/market/offer.js';
import { type Appraiser, appraiser } from '../../../domain/planner/index.js';
import type { Decide } from '../scenario.js';

/** A download takes this many times as long as the advertised link would. */
const linkMargin = 1.3;

export interface Shopper {
  /** Running or starting, oldest first. */
  fleet: Instance[];
  rateOf(instance: Instance): number;
  /** The offers to rent, best first, for as long as `wantsMore` says so and the guard allows. */
  buy(wantsMore: (machines: number, rate: number) => boolean): Offer[];
}

/**
 * How every rival picks machines, since HPA and SkyServe only say how many: by rate per dollar, shunning failed hosts and
 * slow links. They are given the planner's own estimate of each rate, so that only the decisions are compared.
 */
export function shopper(snapshot: Parameters<Decide>[0]): Shopper {
  const { config, instances } = snapshot;
  let appraise: Appraiser | undefined;
  const expectedRate = (offer: Offer): number => {
    appraise ??= appraiser(snapshot);
    return appraise.offer(offer).expected_rate;
  };

  const ranked = (): { offer: Offer; rate: number }[] => {
    const shunned = shunnedHosts(instances, config, Date.parse(snapshot.now));
    return snapshot.offers
      .filter((offer) => !shunned.has(hostId(offer)))
      .filter((offer) => (linkMargin * config.params_gb * 8000) / offer.inet_down_mbps <= config.params_timeout)
      .map((offer) => ({ offer, rate: expectedRate(offer) }))
      .filter(({ offer, rate }) => rate >= passMark(offer.dph, config))
      .sort((a, b) => b.rate / b.offer.dph - a.rate / a.offer.dph);
  };

  return {
    fleet: instances.filter((instance) => !isLeaving(instance.state)),
    rateOf: (instance) => instance.bench_rate ?? expectedRate(instance.offer),
    buy(wantsMore) {
      const bought: Offer[] = [];
      if (!wantsMore(0, 0)) return bought;
      let [usage, boughtRate] = [limitUsage(snapshot, config), 0];
      for (const { offer, rate } of ranked()) {
        const isFree = (): boolean => isStock(offer) || !bought.some((each) => each.machine_id === offer.machine_id);
        while (wantsMore(bought.length, boughtRate) && isFree() && !refuseLaunch(usage, offer, config, 'agent')) {
          usage = afterLaunch(usage, offer, config);
          boughtRate += rate;
          bought.push(offer);
        }
      }
      return bought;
    },
  };
}
