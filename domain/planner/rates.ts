import type { Instance } from '../instance/instance.js';
import { isStarting } from '../instance/lifecycle.js';
import type { Offer } from '../market/offer.js';
import { type HostId, hostId, isStock } from '../market/offer.js';
import { defaultSettings, type Settings } from '../schemas/settings/index.js';
import { hardwareReader, isGeneric, similarity } from './hardware.js';
import { type Measurement, type Plausible, plausibility } from './plausible.js';
import { regress } from './regression.js';
import type { Appraisal, Snapshot } from './snapshot.js';
import { clamp, medianOf, sumOf } from './statistics.js';

export interface RateEstimate {
  rate: number;
  /** The standard deviation of its logarithm. */
  spread: number;
  basis: Appraisal['basis'];
  /** Nothing telling is known of its GPU model. */
  isUntried?: boolean;
}

/** Between hosts of the same hardware, between sizes of one host, and between rentals of one offer. */
const spreads = { host: 0.2, size: 0.1, rental: 0.04 };
/** The fit takes the cube of this in time. Older measurements still speak for their own hosts. */
const mostSamples = 48;
const machinesOfAType = 9;
/** About two standard deviations of the prior. */
const mostPriorLift = 4;

/** What the machine itself has shown. Real throughput outranks a benchmark. */
function measuredRate({ observed_rate, bench_rate, offer }: Instance, plausible: Plausible): RateEstimate | null {
  if (observed_rate != null) return { rate: observed_rate, spread: 0, basis: 'observed' };
  if (bench_rate === null) return null;
  const rate = plausible(offer, bench_rate);
  return { rate, spread: 0, basis: rate === bench_rate ? 'benchmark' : 'similar' };
}

export const wasTooSlow = ({ kill_cause }: Instance): boolean =>
  kill_cause === 'bench_failed' || kill_cause === 'unhealthy';

const isSameSize = (a: Pick<Offer, 'gpu_name' | 'num_gpus'>, b: Offer): boolean =>
  a.gpu_name === b.gpu_name && a.num_gpus === b.num_gpus;

/** Imported benchmarks lack most of the hardware, so they count once their host is on offer. */
function importedMeasurements({ host_rates: imported = [], offers, instances }: Snapshot): Measurement[] {
  if (imported.length === 0) return [];
  const byHost = new Map<HostId, Offer[]>();
  const rentedTypes = new Set(
    instances.filter((each) => isStock(each.offer) && each.bench_rate !== null).map(({ offer }) => hostId(offer)),
  );
  for (const offer of offers.filter((each) => !rentedTypes.has(hostId(each))))
    byHost.set(hostId(offer), [...(byHost.get(hostId(offer)) ?? []), offer]);
  return imported.flatMap((record) => {
    const sizes = byHost.get(record.host) ?? [];
    const listed = sizes.find((each) => isSameSize(record, each)) ?? sizes.find((e) => e.gpu_name === record.gpu_name);
    if (listed === undefined) return [];
    const scale = record.num_gpus / listed.num_gpus;
    const sized = { cpu_ram_gb: listed.cpu_ram_gb * scale, cpu_cores: listed.cpu_cores * scale };
    const offer = { ...listed, ...sized, num_gpus: record.num_gpus };
    return [{ offer, rate: record.bench_rate, atMs: Date.parse(record.measured_at) }];
  });
}

export function measurementsOf(instances: readonly Instance[]): Measurement[] {
  return instances.flatMap((instance) => {
    const { offer, observed_rate, bench_rate, launched_at } = instance;
    const rate = observed_rate ?? bench_rate;
    if (rate === null) return [];
    return {
      offer,
      rate,
      atMs: Date.parse(launched_at),
      hasFailed: wasTooSlow(instance),
      isObserved: observed_rate != null,
    };
  });
}

/** Each machine of a type in a place is on another host, so the record is their mean. Slow hosts count once they are most. */
function typicalOfType(latest: Measurement, latestFirst: readonly Measurement[]): Measurement {
  const ofType = latestFirst.filter(({ offer }) => hostId(offer) === hostId(latest.offer)).slice(0, machinesOfAType);
  const passed = ofType.filter(({ hasFailed }) => !hasFailed);
  const hasFailed = passed.length * 2 < ofType.length;
  const counted = hasFailed ? ofType : passed;
  const rate = Math.exp(sumOf(counted, (each) => Math.log(each.rate)) / counted.length);
  return { ...latest, rate, hasFailed, machines: counted.length };
}

/** For each host, the latest measurement of each size, newest first. A rate of zero is a failure, not a speed. */
function recordsByHost(measurements: readonly Measurement[]): Map<HostId, Measurement[]> {
  const records = new Map<HostId, Measurement[]>();
  const latestFirst = measurements.filter(({ rate }) => rate > 0).sort((a, b) => b.atMs - a.atMs);
  for (const measurement of latestFirst) {
    const record = records.get(hostId(measurement.offer)) ?? [];
    if (!record.some(({ offer }) => isSameSize(offer, measurement.offer))) {
      record.push(isStock(measurement.offer) ? typicalOfType(measurement, latestFirst) : measurement);
    }
    records.set(hostId(measurement.offer), record);
  }
  return records;
}

function verdictsByGpu(measurements: readonly Measurement[]): Map<string, { passed: number; failed: number }> {
  const verdicts = new Map<string, { passed: number; failed: number }>();
  for (const { offer, hasFailed } of measurements) {
    const verdict = verdicts.get(offer.gpu_name) ?? { passed: 0, failed: 0 };
    verdict[hasFailed ? 'failed' : 'passed']++;
    verdicts.set(offer.gpu_name, verdict);
  }
  return verdicts;
}

/**
 * A `min_rate` that the operator raised above every guess shows a workload that is faster than the prior's. Unless the
 * guesses follow it, nothing is rented and so nothing is learned.
 */
function priorLift(guesses: readonly number[], minRate: number): number {
  if (minRate <= defaultSettings.min_rate || guesses.some((guess) => guess >= minRate)) return 1;
  return Math.min(mostPriorLift, (1.1 * minRate) / (medianOf(guesses) as number));
}

/**
 * The prior says how machines compare. The workload's own scale, which may be anything, comes from the `ratios` of
 * measured rates to it. One or two that are as low as a broken host's do not overturn a prior that has a basis.
 */
function scaleOf(ratios: readonly number[], isGuessed: boolean): number | undefined {
  const scale = medianOf(ratios);
  return scale !== undefined && !isGuessed && ratios.length < 3 && scale > 0.2 && scale < 1 ? 1 : scale;
}

export interface Rates {
  /** Nothing says whether a machine does 2 an hour or 20,000. */
  lacksScale: boolean;
  /** From its host's own record, else from similar hardware, else from the prior. */
  ofOffer(offer: Offer): RateEstimate;
  ofInstance(instance: Instance): RateEstimate;
}

export function learnRates(snapshot: Snapshot, settings: Settings): Rates {
  const reported = [...importedMeasurements(snapshot), ...measurementsOf(snapshot.instances)];
  const plausible = plausibility(reported);
  const records = recordsByHost(
    reported.map((each) => (each.isObserved ? each : { ...each, rate: plausible(each.offer, each.rate) })),
  );
  const known = [...snapshot.offers, ...snapshot.instances.map(({ offer }) => offer)];
  const hardwareOf = hardwareReader(known, settings);
  const measurements = [...records.values()].flat();
  const verdicts = verdictsByGpu(measurements);
  const latest = measurements.slice(0, mostSamples);
  const ratios = latest
    .filter(({ hasFailed }) => !hasFailed)
    .map(({ offer, rate }) => rate / hardwareOf(offer).priorRate);
  const isCuzk = !isGeneric(known, settings);
  const isGuessed = !isCuzk && settings.expected_rate === null;
  const guesses = latest.length === 0 && isCuzk ? snapshot.offers.map((offer) => hardwareOf(offer).priorRate) : [];
  const lift = scaleOf(ratios, isGuessed) ?? (guesses.length === 0 ? 1 : priorLift(guesses, settings.min_rate));
  const samples = latest.map(({ offer, rate, hasFailed }) => {
    const point = hardwareOf(offer);
    const { passed = 0, failed = 1 } = verdicts.get(offer.gpu_name) ?? {};
    // A failure more likely shows a broken host than slow hardware, unless its GPU model keeps failing.
    const doubt = hasFailed ? Math.min(2, (passed + 1) / failed ** 3) : 0;
    return { point, value: Math.log(rate / lift / point.priorRate), noiseVariance: spreads.host ** 2 + doubt };
  });
  const { beliefAt: departureOf, noiseScale } = regress(samples, similarity);
  const hostVariance = noiseScale * spreads.host ** 2;

  const fromHardware = (offer: Offer): RateEstimate => {
    const hardware = hardwareOf(offer);
    const verdict = verdicts.get(offer.gpu_name);
    const { mean, variance } = departureOf(hardware);
    return {
      rate: lift * hardware.priorRate * Math.exp(mean),
      spread: Math.sqrt(variance + hostVariance),
      basis: samples.length === 0 ? 'prior' : 'similar',
      isUntried: verdict === undefined || (verdict.passed === 0 && verdict.failed === 1),
    };
  };

  const ofOffer = (offer: Offer): RateEstimate => {
    const record = records.get(hostId(offer))?.filter((each) => each.offer.gpu_name === offer.gpu_name) ?? [];
    const same = record.find((each) => isSameSize(each.offer, offer));
    if (same?.machines !== undefined) {
      // One slow machine does not condemn its type.
      if (same.hasFailed && same.machines === 1) return fromHardware(offer);
      return { rate: same.rate, spread: spreads.size * Math.sqrt(1 + 1 / same.machines), basis: 'host' };
    }
    if (same !== undefined) return { rate: same.rate, spread: spreads.rental, basis: 'host' };
    const estimate = fromHardware(offer);
    const [other] = record;
    if (other === undefined) return estimate;
    const hostFactor = clamp(other.rate / fromHardware(other.offer).rate, 0.1, 2);
    const spread = Math.sqrt(estimate.spread ** 2 - hostVariance + spreads.size ** 2);
    return { rate: estimate.rate * hostFactor ** 0.85, spread, basis: 'host' };
  };
  const hasRun = snapshot.instances.some(({ running_at }) => running_at !== null);
  const awaitsBenchmark = snapshot.instances.some(({ state, bench_rate }) => isStarting(state) && bench_rate === null);
  return {
    // The first benchmark may be a broken host's, so a second is waited for if one is coming.
    lacksScale: isGuessed && ratios.length < 2 && (awaitsBenchmark || !hasRun),
    ofOffer,
    ofInstance: (instance) => measuredRate(instance, plausible) ?? ofOffer(instance.offer),
  };
}
