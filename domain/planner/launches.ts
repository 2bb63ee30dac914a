import { refuseLaunch, type Tally } from '../guard.js';
import { hourMs } from '../time.js';
import { cheapestCover, type Option } from './cover.js';
import { projectedRate } from './goal.js';
import { type Prospect, usdPerProof } from './prospects.js';
import { admitted, allowanceOf } from './room.js';
import { isRunning, type Machine, type Situation } from './situation.js';
import { sumOf } from './statistics.js';
import { tuning } from './tuning.js';

export interface Purchase {
  launches: Prospect[];
  /** The running machines that the launches are meant to make needless. */
  outgoing: Machine[];
}

export const noPurchase: Purchase = { launches: [], outgoing: [] };

/** The price by which a machine is ranked: lower for one that may turn out better than expected. */
export const hopefulDph = (prospect: Prospect): number =>
  prospect.allInDph * Math.exp(-tuning.optimism * Math.min(0.5, prospect.spread));

/** The running machines that may be replaced now, worst value first. Each round waits for the last one's benchmarks. */
export function replaceable({ fleet, goal, nowMs, stopsWaitMs, tally }: Situation): Machine[] {
  const running = fleet.filter(isRunning);
  const isSettling = fleet.length - running.length > fleet.length / 10;
  if (isSettling || goal.isBlind || stopsWaitMs > 0 || tally.failurePause !== null) return [];
  const hoursRun = ({ instance }: Machine): number =>
    (nowMs - Date.parse(instance.running_at ?? instance.state_since)) / hourMs;
  return running
    .filter((machine) => !machine.isSpokenFor && hoursRun(machine) >= tuning.leastRunHours)
    .sort((a, b) => usdPerProof(b) - usdPerProof(a))
    .slice(0, Math.max(3, Math.ceil(fleet.length * tuning.replacedShare)));
}

/** The cheapest way to reach `goalRate` by renting offers and letting `optional` machines go once those run. */
function purchase(
  { fleet, candidates, settings }: Situation,
  tally: Tally,
  goalRate: number,
  optional: readonly Machine[],
  worthOf: (offer: Prospect) => { rate: number; cost: number },
): Purchase {
  const allowance = allowanceOf(tally, settings);
  const options: Option<Prospect>[] = optional.map((machine) => {
    const cost = machine.offer.dph * (1 - tuning.leastSaving);
    return { item: machine, group: machine.instance.uuid, rate: machine.rate, cost, dph: 0, slots: 0 };
  });
  for (const item of candidates) {
    const { rate, cost } = worthOf(item);
    const dph = allowance.dphOf(item.offer);
    if (dph > allowance.dph + 1e-9 || refuseLaunch(tally, item.offer, settings, 'agent') !== null) continue;
    options.push({ item, group: item.offer.machine_id, rate, cost, dph, slots: 1 });
  }
  const need = goalRate - projectedRate(fleet) + projectedRate(optional);
  const chosen = new Set(cheapestCover(options, need, allowance).items);
  return {
    launches: candidates.filter((candidate) => chosen.has(candidate)),
    outgoing: optional.filter((machine) => !chosen.has(machine)),
  };
}

/** For a fleet that is short. An offer counts by its chance of arriving, and pays for the proofs missed meanwhile. */
export function fillGap(situation: Situation, tally: Tally): Purchase {
  const { settings, candidates, goal, projected } = situation;
  const [best] = candidates;
  if (best === undefined || allowanceOf(tally, settings).slots <= 0) return noPurchase;
  const urgency = settings.scaling === 'demand' ? tuning.demandUrgency : tuning.targetUrgency;
  const { launches, outgoing } = purchase(situation, tally, goal.rate, replaceable(situation), (offer) => {
    const missedProofs = (Math.min(offer.rate, goal.rate - projected) * offer.startHours) / offer.arrivalChance;
    const delayDph = (urgency * usdPerProof(best) * missedProofs) / offer.usefulHours;
    return { rate: offer.rate * offer.arrivalChance, cost: hopefulDph(offer) + delayDph };
  });
  return { launches: admitted(launches, tally, settings), outgoing };
}

/** For a fleet that covers its goal. The old machines run on meanwhile, so a failed start costs only money. */
export function findSavings(situation: Situation): Purchase {
  const { settings, tally, goal, projected } = situation;
  const optional = replaceable(situation);
  if (optional.length === 0 || allowanceOf(tally, settings).slots <= 0) return noPurchase;
  const keptRate = Math.min(projected, goal.keepRate);
  if (keptRate < goal.keepRate) return noPurchase;
  const found = purchase(situation, tally, keptRate, optional, (offer) => ({
    rate: offer.rate,
    cost: hopefulDph(offer),
  }));
  const saving = sumOf(found.outgoing, ({ offer }) => offer.dph) - sumOf(found.launches, ({ allInDph }) => allInDph);
  const isWhole = admitted(found.launches, tally, settings).length === found.launches.length;
  return saving > 0 && isWhole ? found : noPurchase;
}
