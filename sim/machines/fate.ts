import type { Offer } from '../../domain/market/offer.js';
import {
  type Fate,
  type MarketModel,
  marketModel,
  type Spells,
  type StartingState,
  startingStates,
} from '../model/index.js';

/** How far a machine has come. It is saved with its rental, so a restarted machine repeats no step. */
export interface MachineProgress {
  /** With its times as they pass in the simulator. */
  fate: Fate;
  state: StartingState | 'running' | 'drained';
  uuid: string | null;
}

export interface FateOptions {
  /** The usual time from rental to `running`, 0.3 by default. Machines take from 2/3 to 5/3 of it. */
  startupSeconds?: number;
  /** Let some machines hang, fail their benchmark or vanish, as the model draws it. By default none does. */
  mishaps?: boolean;
}

export const defaultStartupSeconds = 0.3;
const realStartupSeconds = 3400;
const mostMishapsInARow = 2;
const forEverSeconds = 1e9;

const isMishap = (fate: Fate, trueRate: number): boolean => fate.failure !== null || fate.rate < trueRate;

/** The model's fates, sped up, and with bad luck rationed so that it never looks like a broken image. */
export class Fates {
  private readonly sound: MarketModel;
  private readonly model: MarketModel;
  private readonly startupSeconds: number;
  private mishapsInARow = 0;

  constructor(
    seed: number,
    private readonly options: FateOptions & { leastRate: number },
  ) {
    this.sound = marketModel(seed, { hosts: 0, dudShare: 0, mishapChance: 0 });
    this.model = options.mishaps ? marketModel(seed, { hosts: 0 }) : this.sound;
    this.startupSeconds = options.startupSeconds ?? defaultStartupSeconds;
  }

  draw(offer: Offer, attempt: number): Fate {
    const fate = (this.mishapsInARow < mostMishapsInARow ? this.model : this.sound).fate(offer, attempt);
    const isUnlucky = isMishap(fate, this.sound.trueRate(offer));
    this.mishapsInARow = isUnlucky ? this.mishapsInARow + 1 : 0;
    const leastRate = isUnlucky ? 0 : this.options.leastRate;
    const lifetimeSeconds = (fate.lifetimeSeconds * this.startupSeconds) / realStartupSeconds;
    return {
      rate: Math.max(fate.rate, leastRate),
      benchRate: Math.max(fate.benchRate, leastRate),
      seconds: this.spedUp(fate.seconds),
      failure: fate.failure,
      lifetimeSeconds: this.options.mishaps ? lifetimeSeconds : forEverSeconds,
    };
  }

  /** With its times as they pass in the simulator. */
  spells(offer: Offer, attempt: number): Spells {
    const [next, speed] = [this.model.spells(offer, attempt), this.startupSeconds / realStartupSeconds];
    return (intruder) => {
      const { after, stays } = next(intruder);
      return { after: after * speed, stays: stays * speed };
    };
  }

  private spedUp(real: Fate['seconds']): Fate['seconds'] {
    const total = startingStates.reduce((sum, state) => sum + real[state], 0);
    const slowness = Math.min(5 / 3, Math.max(2 / 3, Math.sqrt(total / realStartupSeconds)));
    // Each state gets a tenth of the time at least, so that all of them can be seen.
    const secondsIn = (state: StartingState): number =>
      this.startupSeconds * slowness * (0.1 + (0.6 * real[state]) / total);
    return {
      loading: secondsIn('loading'),
      registered: secondsIn('registered'),
      params_done: secondsIn('params_done'),
      bench_done: secondsIn('bench_done'),
    };
  }
}
