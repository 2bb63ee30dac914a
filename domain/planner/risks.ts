import { hasFailed } from '../health/failures.js';
import type { Instance } from '../instance/instance.js';
import { poweredHours } from '../instance/interruptions.js';
import type { Offer } from '../market/offer.js';
import { type HostId, hostId, isStock } from '../market/offer.js';
import { clamp, sumOf } from './statistics.js';

export interface Risks {
  startFailureChance(offer: Offer): number;
  deathsPerHour(offer: Offer): number;
}

/** One rental's exposure to a fault, in starts or in hours, and whether the fault struck. */
interface RentalOutcome {
  offer: Offer;
  exposure: number;
  faults: number;
}

/** A belief in so many faults for so much exposure, and the faults that it takes to outweigh it on one host. */
interface Prior {
  faults: number;
  exposure: number;
  hostFaults: number;
}

const startPrior: Prior = { faults: 1, exposure: 9, hostFaults: 0.1 };
const deathPrior: Prior = { faults: 1.5, exposure: 200, hostFaults: 1.5 };
/** How steeply faults may rise with advertised unreliability. The record decides among them. */
const steepnesses = [0, 0.5, 1];

/** A type in a place is many hosts, so one machine's fault says that much less about the next. */
const hostsOfAType = 10;

const unreliability = (offer: Offer): number => clamp((1 - offer.reliability) / 0.01, 0.2, 15);

/** Faults for each unit of exposure: the market's rate at this reliability, corrected by the host's own record. */
function learnFaultRate(trials: readonly RentalOutcome[], prior: Prior): (offer: Offer) => number {
  const faults = prior.faults + sumOf(trials, (trial) => trial.faults);
  const faultsEvidence = sumOf(trials, (trial) => trial.faults && Math.log(unreliability(trial.offer)));
  const laws = steepnesses.map((steepness) => {
    const exposure = prior.exposure + sumOf(trials, (each) => each.exposure * unreliability(each.offer) ** steepness);
    return { steepness, rate: faults / exposure, evidence: steepness * faultsEvidence - faults * Math.log(exposure) };
  });
  const bestEvidence = Math.max(...laws.map((law) => law.evidence));
  const weighted = laws.map((law) => ({ ...law, weight: Math.exp(law.evidence - bestEvidence) }));
  const totalWeight = sumOf(weighted, (law) => law.weight);

  const hosts = new Map<HostId, { exposure: number; faults: number }>();
  for (const trial of trials) {
    const record = hosts.get(hostId(trial.offer)) ?? { exposure: 0, faults: 0 };
    record.exposure += trial.exposure;
    record.faults += trial.faults;
    hosts.set(hostId(trial.offer), record);
  }
  return (offer) => {
    const usual = sumOf(weighted, (law) => law.weight * law.rate * unreliability(offer) ** law.steepness) / totalWeight;
    const record = hosts.get(hostId(offer));
    if (record === undefined) return usual;
    const weight = prior.hostFaults * (isStock(offer) ? hostsOfAType : 1);
    return (weight + record.faults) / (weight / usual + record.exposure);
  };
}

export function learnRisks(instances: readonly Instance[], nowMs: number): Risks {
  const starts: RentalOutcome[] = [];
  const runs: RentalOutcome[] = [];
  for (const instance of instances) {
    const { offer, running_at, killed_at } = instance;
    const faults = hasFailed(instance) ? 1 : 0;
    if (running_at !== null) {
      const hours = poweredHours(instance, Date.parse(running_at), killed_at === null ? nowMs : Date.parse(killed_at));
      starts.push({ offer, exposure: 1, faults: 0 });
      runs.push({ offer, exposure: hours, faults });
    } else if (faults > 0) starts.push({ offer, exposure: 1, faults });
  }
  const startFailures = learnFaultRate(starts, startPrior);
  return {
    startFailureChance: (offer) => Math.min(0.9, startFailures(offer)),
    deathsPerHour: learnFaultRate(runs, deathPrior),
  };
}
