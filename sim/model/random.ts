import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import type { RandomGenerator } from 'pure-rand/types/RandomGenerator';

/** FNV-1a with a final mix, so that keys one apart give unrelated streams. */
function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** A stream of random numbers named by its keys. What one stream draws never shifts another. */
export class Random {
  private readonly generator: RandomGenerator;

  constructor(...keys: (string | number)[]) {
    this.generator = xoroshiro128plus(hashOf(keys.join('/')));
    // The generator's first outputs still resemble its seed.
    for (let draw = 0; draw < 8; draw++) this.generator.next();
  }

  between(low = 0, high = 1): number {
    return low + (high - low) * uniformFloat64(this.generator);
  }

  chance(probability: number): boolean {
    return this.between() < probability;
  }

  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.between())) * Math.cos(2 * Math.PI * this.between());
  }

  /** Log-normal: `spread` is the standard deviation of the logarithm. */
  around(median: number, spread: number): number {
    return median * Math.exp(spread * this.normal());
  }

  exponential(mean: number): number {
    return -mean * Math.log(1 - this.between());
  }

  poisson(mean: number): number {
    if (mean > 30) return Math.max(0, Math.round(mean + Math.sqrt(mean) * this.normal()));
    let count = 0;
    for (let sum = this.exponential(1); sum < mean; sum += this.exponential(1)) count++;
    return count;
  }

  pick<T>(choices: readonly T[], weightOf: (choice: T) => number = () => 1): T {
    let left = this.between() * choices.reduce((sum, choice) => sum + weightOf(choice), 0);
    for (const choice of choices) {
      left -= weightOf(choice);
      if (left < 0) return choice;
    }
    throw new Error('There is nothing to pick from.');
  }
}
