import { type Instance, isServing } from '../instance/instance.js';
import { type Offer, priceOf } from '../market/offer.js';
import { prospector } from '../planner/prospects.js';
import type { Snapshot } from '../planner/snapshot.js';
import type { Settings } from '../schemas/settings/index.js';

export interface Switch {
  /** The paid hours and the download, with those of the starts that fail. */
  startUsd: number;
  /** Null unless it does the work of the fleet's dearest machines for less. */
  saving: { insteadOf: Instance[]; dph: number; repaysInHours: number } | null;
}

/** What it costs to start an offer, and what it would save for the same capacity. */
export function switchJudge(snapshot: Snapshot, settings: Settings): (offer: Offer) => Switch {
  const nowMs = Date.parse(snapshot.now);
  const prospects = prospector(snapshot, settings, nowMs);
  const dearestFirst = snapshot.instances
    .filter((instance) => instance.state === 'running' && isServing(instance, nowMs))
    .map((instance) => ({ instance, rate: Math.max(1e-6, prospects.ofInstance(instance).rate) }))
    .sort((a, b) => priceOf(b.instance) / b.rate - priceOf(a.instance) / a.rate);
  return (offer) => {
    const { rate, startUsd: paidUsd, arrivalChance } = prospects.ofOffer(offer);
    const startUsd = paidUsd / Math.max(0.01, arrivalChance);
    const insteadOf: Instance[] = [];
    let [rateLeft, dph] = [rate, -offer.dph];
    for (const machine of dearestFirst) {
      const share = Math.min(1, rateLeft / machine.rate);
      if (share <= 0) break;
      if (share >= 0.5 || insteadOf.length === 0) insteadOf.push(machine.instance);
      dph += share * priceOf(machine.instance);
      rateLeft -= machine.rate;
    }
    return { startUsd, saving: dph > 0 ? { insteadOf, dph, repaysInHours: startUsd / dph } : null };
  };
}
