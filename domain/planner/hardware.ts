import type { Offer } from '../market/offer.js';
import { clamp } from './statistics.js';

/** An offer as the rate model sees it. Sizes are logarithms, zero for a typical machine. */
export interface Hardware {
  gpuName: string;
  /** What cuzk's figures suggest before anything has been measured. */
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
const priceHint = 0.4;

/** With a GPU of 100 proofs an hour, this gives cuzk's published 24, 68, 84 and 95 at 128 to 512 GB within 6%. */
const ramLimit = (ramGb: number): number => Math.max(0.1 * ramGb, 0.35 * (ramGb - 58), 1);
const coreLimit = (cores: number): number => 3.5 * Math.max(1, cores);

function logPricesByGpu(known: readonly Offer[]): Map<string, { sum: number; count: number }> {
  const prices = new Map<string, { sum: number; count: number }>();
  for (const offer of known) {
    const price = prices.get(offer.gpu_name) ?? { sum: 0, count: 0 };
    price.sum += Math.log(clamp(offer.dph / Math.max(1, offer.num_gpus) / typical.gpuDph, 0.1, 10));
    price.count++;
    prices.set(offer.gpu_name, price);
  }
  return prices;
}

/** `known` is every offer of the snapshot, rented or not. */
export function hardwareReader(known: readonly Offer[]): (offer: Offer) => Hardware {
  const prices = logPricesByGpu(known);
  // Where no machine could run cuzk, the work is something else, and the largest machine stands for a typical one.
  const mostRamGb = known.reduce((most, offer) => Math.max(most, offer.cpu_ram_gb), 0);
  const sizeScale = mostRamGb > 0 && mostRamGb < leastCuzkRamGb ? typical.ramGb / mostRamGb : 1;
  return (offer) => {
    const price = prices.get(offer.gpu_name);
    const gpuPrice = price === undefined ? 0 : price.sum / price.count;
    const gpus = Math.log(Math.max(1, offer.num_gpus));
    const [ramGb, cores] = [Math.max(1, offer.cpu_ram_gb * sizeScale), Math.max(1, offer.cpu_cores * sizeScale)];
    const gpuLoad = (typical.gpuRate * Math.exp(0.9 * gpus + priceHint * gpuPrice)) ** -4;
    const [ramLoad, coreLoad] = [ramLimit(ramGb) ** -4, coreLimit(cores) ** -4];
    const load = gpuLoad + ramLoad + coreLoad;
    return {
      gpuName: offer.gpu_name,
      priorRate: load ** -0.25,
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
  const workload = 0.3;
  const limits = 0.06 * (a.gpuBound * b.gpuBound + a.ramBound * b.ramBound + a.coreBound * b.coreBound);
  const slopes = 0.03 * (a.gpus * b.gpus + a.ram * b.ram + a.gpuPrice * b.gpuPrice) + 0.015 * a.cores * b.cores;
  const likeness = Math.exp(-((a.gpus - b.gpus) ** 2 + 2 * (a.ram - b.ram) ** 2 + (a.cores - b.cores) ** 2 / 2));
  const gpuModel = a.gpuName === b.gpuName ? 0.08 + 0.16 * a.gpuBound * b.gpuBound + 0.02 * likeness : 0;
  return workload + limits + slopes + 0.015 * likeness + gpuModel;
}
