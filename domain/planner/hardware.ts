import { passMark } from '../budget/guard.js';
import type { Offer } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { clamp, medianOf } from './statistics.js';

/** An offer as the rate model sees it. Sizes are logarithms, zero for a typical machine. */
export interface Hardware {
  gpuName: string;
  /** The guess before anything has been measured. */
  priorRate: number;
  gpus: number;
  ram: number;
  cores: number;
  /** The usual price of its GPU model: the market's opinion of it. */
  gpuPrice: number;
  /** How far each of the three is the bottleneck, by the prior. They add up to 1. */
  gpuBound: number;
  ramBound: number;
  coreBound: number;
}

const typical = { ramGb: 256, cores: 32, gpuDph: 0.35, gpuRate: 100 };
const leastCuzkRamGb = 100;
/** Until it is measured, a GPU's rate is taken to grow with this power of its model's usual price. */
const priceHints = { cuzk: 0.4, generic: 0.65 };
const gpuScaling = 0.9;

/** With a GPU of 100 proofs an hour, this gives cuzk's published 24, 68, 84 and 95 at 128 to 512 GB within 6%. */
const ramLimit = (ramGb: number): number => Math.max(0.1 * ramGb, 0.35 * (ramGb - 58), 1);
const coreLimit = (cores: number): number => 3.5 * Math.max(1, cores);

/** The mean logarithm of one GPU's price, for each model. */
function logPricesByGpu(known: readonly Offer[]): Map<string, number> {
  const prices = new Map<string, { sum: number; count: number }>();
  for (const offer of known) {
    const price = prices.get(offer.gpu_name) ?? { sum: 0, count: 0 };
    price.sum += Math.log(clamp(offer.dph / Math.max(1, offer.num_gpus) / typical.gpuDph, 0.1, 10));
    price.count++;
    prices.set(offer.gpu_name, price);
  }
  return new Map([...prices].map(([name, { sum, count }]) => [name, sum / count]));
}

/** Where no machine could run cuzk, the work is something else, whatever `workload` says. */
export const isGeneric = (known: readonly Offer[], { workload }: Settings): boolean =>
  workload === 'generic' || known.every(({ cpu_ram_gb }) => cpu_ram_gb < leastCuzkRamGb);

/** `known` is every offer of the snapshot, rented or not. */
export function hardwareReader(known: readonly Offer[], settings: Settings): (offer: Offer) => Hardware {
  const prices = logPricesByGpu(known);
  const midPrice = medianOf([...prices.values()]) ?? 0;
  // An operator sets the pass mark well below what a sound machine does.
  const midRate =
    settings.expected_rate ?? (2 * passMark(typical.gpuDph * Math.exp(midPrice), settings) || typical.gpuRate);
  const isGpuBound = isGeneric(known, settings);
  return (offer) => {
    const gpuPrice = prices.get(offer.gpu_name) ?? midPrice;
    const gpus = Math.log(Math.max(1, offer.num_gpus));
    const [ramGb, cores] = [Math.max(1, offer.cpu_ram_gb), Math.max(1, offer.cpu_cores)];
    const gpuLoad = (typical.gpuRate * Math.exp(gpuScaling * gpus + priceHints.cuzk * gpuPrice)) ** -4;
    const [ramLoad, coreLoad] = isGpuBound ? [0, 0] : [ramLimit(ramGb) ** -4, coreLimit(cores) ** -4];
    const load = gpuLoad + ramLoad + coreLoad;
    return {
      gpuName: offer.gpu_name,
      priorRate: isGpuBound
        ? midRate * Math.exp(gpuScaling * gpus + priceHints.generic * (gpuPrice - midPrice))
        : load ** -0.25,
      gpus,
      ram: Math.log(ramGb / typical.ramGb),
      cores: Math.log(cores / typical.cores),
      gpuPrice,
      gpuBound: gpuLoad / load,
      ramBound: ramLoad / load,
      coreBound: coreLoad / load,
    };
  };
}

/**
 * How far two machines are expected to depart from the prior together, in the logarithm of the rate. Each term is one
 * way in which the prior can be wrong.
 */
export function similarity(a: Hardware, b: Hardware): number {
  const workload = 0.08;
  const limits = 0.06 * (a.gpuBound * b.gpuBound + a.ramBound * b.ramBound + a.coreBound * b.coreBound);
  const slopes = 0.045 * (a.gpus * b.gpus + a.ram * b.ram + a.gpuPrice * b.gpuPrice) + 0.025 * a.cores * b.cores;
  const likeness = Math.exp(-((a.gpus - b.gpus) ** 2 + 2 * (a.ram - b.ram) ** 2 + (a.cores - b.cores) ** 2 / 2));
  const gpuModel = a.gpuName === b.gpuName ? 0.055 + 0.11 * a.gpuBound * b.gpuBound + 0.015 * likeness : 0;
  return workload + limits + slopes + 0.015 * likeness + gpuModel;
}
