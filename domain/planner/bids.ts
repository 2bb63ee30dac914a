import { type Instance, isBid } from '../instance/instance.js';
import { poweredHours } from '../instance/interruptions.js';
import { type HostId, hostId, type Offer } from '../market/offer.js';
import { sumOf } from './statistics.js';
import { tuning } from './tuning.js';

// Bids last minutes on some hosts and days on others, so one mean would mislead. Each host is taken to be of one of a
// few kinds. The record says how common each kind is, and which a host that has been tried is likely to be.

/** How long a bid lasts on each kind of host, in hours, and that kind's share of a market of which nothing is known. */
const kinds = [
  { hours: 0.4, share: 0.25 },
  { hours: 2, share: 0.12 },
  { hours: 8, share: 0.25 },
  { hours: 30, share: 0.25 },
  { hours: 120, share: 0.13 },
];
/** That belief counts as this many hosts. */
const priorHosts = 4;
const rounds = 6;

interface HostRecord {
  hours: number;
  losses: number;
}

/** What becomes of a bid, over all that its host may be. */
export interface BidOutlook {
  /** The chance that it lasts through its start, and the share of the start that is paid for. */
  arrivalChance: number;
  paidShare: number;
  /** Once it has arrived. */
  usefulHours: number;
  lossesPerHour: number;
}

/** `lifeHours` is how long the machine would be useful if it were never outbid. */
export type BidRisks = (offer: Offer, startHours: number, lifeHours: number) => BidOutlook;

/** The chance of each kind, given a host's record and how common the kinds are. */
function likelyKinds({ hours, losses }: HostRecord, shares: readonly number[]): number[] {
  const logs = kinds.map((kind) => -losses * Math.log(kind.hours) - hours / kind.hours);
  const best = Math.max(...logs);
  const weights = logs.map((log, at) => (shares[at] ?? 0) * Math.exp(log - best));
  const total = sumOf(weights, (weight) => weight);
  return weights.map((weight) => weight / total);
}

/** Older rentals count for less, so that a market that has calmed down is tried again. */
function recordsOf(instances: readonly Instance[], nowMs: number): Map<HostId, HostRecord & { weight: number }> {
  const records = new Map<HostId, HostRecord & { weight: number }>();
  for (const instance of instances) {
    if (!isBid(instance) || instance.market_id === null) continue;
    const endMs = instance.killed_at === null ? nowMs : Date.parse(instance.killed_at);
    const { hours = 0, losses = 0 } = records.get(hostId(instance.offer)) ?? {};
    records.set(hostId(instance.offer), {
      hours: hours + poweredHours(instance, Date.parse(instance.launched_at), endMs),
      losses: losses + (instance.interruptions?.length ?? 0),
      weight: 0.5 ** ((nowMs - endMs) / tuning.bidMemoryMs),
    });
  }
  return records;
}

export function learnBidRisks(instances: readonly Instance[], nowMs: number): BidRisks {
  const records = recordsOf(instances, nowMs);
  const hosts = priorHosts + sumOf([...records.values()], ({ weight }) => weight);
  let shares = kinds.map(({ share }) => share);
  for (let round = 0; round < rounds && records.size > 0; round++) {
    const likely = [...records.values()].map((record) => ({ ...record, kinds: likelyKinds(record, shares) }));
    shares = kinds.map(
      ({ share }, at) => (priorHosts * share + sumOf(likely, (each) => each.weight * (each.kinds[at] ?? 0))) / hosts,
    );
  }

  return (offer, startHours, lifeHours) => {
    const record = records.get(hostId(offer));
    const chances = record === undefined ? shares : likelyKinds(record, shares);
    let [arrivalChance, paidShare, useful, losses] = [0, 0, 0, 0];
    kinds.forEach(({ hours }, at) => {
      const [chance, lasts] = [chances[at] ?? 0, Math.exp(-startHours / hours)];
      const usefulHours = (chance * lasts) / (1 / hours + 1 / lifeHours);
      arrivalChance += chance * lasts;
      paidShare += chance * (startHours === 0 ? 1 : ((1 - lasts) * hours) / startHours);
      useful += usefulHours;
      losses += usefulHours / hours;
    });
    return { arrivalChance, paidShare, usefulHours: useful / arrivalChance, lossesPerHour: losses / useful };
  };
}
