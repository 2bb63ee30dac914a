import { passMark, refuseLaunch } from '../../../domain/budget/guard.js';
import { afterLaunch, limitUsage } from '../../../domain/budget/usage.js';
import { shunnedHosts } from '../../../domain/health/failures.js';
import type { Instance } from '../../../domain/instance/instance.js';
import { isLeaving } from '../../../domain/instance/lifecycle.js';
import type { Offer } from '../../../domain/market/offer.js';
import { hostId, isStock } from '../../../domain/market/offer.js';
import { medianOf } from '../../../domain/planner/statistics.js';
import type { Decide } from '../scenario.js';

/** cuzk's published proofs an hour, by the memory in GB that they take. */
const publishedRates = [
  [512, 95],
  [384, 84],
  [240, 68],
] as const;
/** A download takes this many times as long as the advertised link would. */
const linkMargin = 1.3;

export interface Shopper {
  /** Running or starting, oldest first. */
  fleet: Instance[];
  rateOf(instance: Instance): number;
  /** The offers to rent, best first, for as long as `wantsMore` says so and the guard allows. */
  buy(wantsMore: (machines: number, rate: number) => boolean): Offer[];
}

const publishedRate = (offer: Offer): number =>
  (publishedRates.find(([ramGb]) => offer.cpu_ram_gb >= ramGb)?.[1] ?? 68) * Math.sqrt(offer.num_gpus);

/**
 * How every rival picks machines, since HPA and SkyServe only say how many: by benchmark per dollar, shunning failed
 * hosts and slow links. An untried offer gets a first guess from its size, corrected by how that guess has fared on the
 * closest kind of machine that has passed a benchmark.
 */
export function shopper(snapshot: Parameters<Decide>[0]): Shopper {
  const { config, instances } = snapshot;
  const guess = (offer: Offer): number =>
    config.workload === 'cuzk' ? publishedRate(offer) : (config.expected_rate ?? 2 * config.min_rate) * offer.num_gpus;
  const kindsOf = ({ gpu_name, num_gpus }: Offer): string[] => [`${num_gpus}x ${gpu_name}`, gpu_name, 'any'];
  const sizeOf = (offer: Offer): string => `${hostId(offer)}/${offer.num_gpus}`;
  const own = new Map<string, number>();
  const corrections = new Map<string, number[]>();
  for (const { offer, bench_rate, kill_cause } of instances) {
    if (bench_rate === null) continue;
    if (!isStock(offer)) own.set(sizeOf(offer), bench_rate);
    if (kill_cause === 'bench_failed') continue;
    for (const kind of kindsOf(offer))
      corrections.set(kind, [...(corrections.get(kind) ?? []), bench_rate / guess(offer)]);
  }
  const expectedRate = (offer: Offer): number => {
    const closest = kindsOf(offer).find((kind) => corrections.has(kind)) ?? '';
    return own.get(sizeOf(offer)) ?? guess(offer) * (medianOf(corrections.get(closest) ?? []) ?? 1);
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
