import { hostId, isStock, type Offer } from '../market/offer.js';
import { medianOf } from './statistics.js';

export interface Measurement {
  offer: Offer;
  rate: number;
  atMs: number;
  hasFailed?: boolean;
  /** Counted work has borne it out. */
  isObserved?: boolean;
  /** Set when it is the mean of so many machines of a type. */
  machines?: number;
}

export type Plausible = (offer: Offer, rate: number) => number;

/** Only the latest hosts are compared, so that a faster image soon sets the new standard. */
const peersCompared = 9;
/** Others make up this number, so that a broken host or two of the same kind cannot discredit a sound one. */
const fewestPeers = 5;
/** A rate may be this many times that of its peers. Few peers, or those of another GPU model, tell less. */
const tolerance = { usual: 2, fewPeers: 1.5, otherModel: 2.5 };

/** From the closest kind of machine to any. */
const kindsOf = ({ gpu_name, num_gpus }: Offer): string[] => [`${num_gpus}x ${gpu_name}`, `any ${gpu_name}`, 'any'];

/** Where the market names no host, only its rate tells one machine of a type from another. */
const isSameHost = (a: Pick<Measurement, 'offer' | 'rate'>, b: Pick<Measurement, 'offer' | 'rate'>): boolean =>
  a.offer.machine_id === b.offer.machine_id &&
  hostId(a.offer) === hostId(b.offer) &&
  (!isStock(a.offer) || a.rate === b.rate);

/** Whatever the workload, a machine is at most as much faster than another as it has more of something. */
function mostAdvantage(offer: Offer, peer: Offer): number {
  const figures = ['num_gpus', 'cpu_ram_gb', 'cpu_cores'] as const;
  const ratios = figures.map((figure) => (peer[figure] > 0 ? offer[figure] / peer[figure] : 1));
  if (offer.gpu_name === peer.gpu_name) return Math.max(1, ...ratios);
  return tolerance.otherModel * Math.max(1, ...ratios, peer.dph > 0 ? offer.dph / peer.dph : 1);
}

/**
 * Hosts are strangers, and a rate that one reports may be false. Answers with what such a rate counts as: itself, or,
 * when it is far above what other hosts of its kind have shown, their usual rate. With no other host it is believed.
 */
export function plausibility(measurements: readonly Measurement[]): Plausible {
  const latestByKind = new Map<string, Measurement[]>();
  const sound = measurements.filter(({ rate, hasFailed }) => rate > 0 && !hasFailed);
  for (const measurement of sound.sort((a, b) => b.atMs - a.atMs)) {
    for (const kind of kindsOf(measurement.offer)) {
      const latest = latestByKind.get(kind) ?? [];
      if (latest.length <= peersCompared && !latest.some((each) => isSameHost(each, measurement)))
        latestByKind.set(kind, [...latest, measurement]);
    }
  }
  return (offer, rate) => {
    const claim = { offer, rate };
    const peers: Measurement[] = [];
    for (const [distance, kind] of kindsOf(offer).entries()) {
      for (const peer of latestByKind.get(kind) ?? []) {
        if (distance > 0 && peers.length >= fewestPeers) break;
        if (!isSameHost(peer, claim) && !peers.includes(peer)) peers.push(peer);
      }
    }
    if (peers.length === 0) return rate;
    const leeway = tolerance.usual * (peers.length < 3 ? tolerance.fewPeers : 1);
    const vouches = (peer: Measurement): boolean =>
      rate <= leeway * peer.rate || rate <= leeway * peer.rate * mostAdvantage(offer, peer.offer);
    // It takes more than half, so that one false rate cannot vouch for another.
    if (peers.filter(vouches).length * 2 > peers.length) return rate;
    const scaled = peers.map((peer) => (-peer.rate * Math.max(1, offer.num_gpus)) / Math.max(1, peer.offer.num_gpus));
    return -(medianOf(scaled) as number);
  };
}
