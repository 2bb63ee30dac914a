import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import { Random } from '../model/index.js';
import { dryingMarket, type MarketVariant, modelMarket, settingsIn } from './markets.js';
import { type Scenario, type Trial, ticksPerHour, type Workload, weekTicks } from './scenario.js';

export interface Conditions {
  market: MarketVariant;
  /** Whether the demand source remembers the week before the backtest. */
  hasHistory: boolean;
}

/** Spells of random length, each at the level that `levelOf` gives it, for `ticks` in all. */
function spells(ticks: number, spellOf: (index: number) => { hours: number; level: number }): number[] {
  const levels: number[] = [];
  for (let index = 0; levels.length < ticks; index++) {
    const { hours, level } = spellOf(index);
    levels.push(...Array<number>(Math.ceil(hours * ticksPerHour)).fill(level));
  }
  return levels.slice(0, ticks);
}

/** A wave between about 150 and 850 tasks an hour, on days that differ by a tenth or so. */
function dailyRates(random: Random): number[] {
  const peakHour = random.between(0, 24);
  let swell = 0;
  return Array.from({ length: 2 * weekTicks }, (_, tick) => {
    swell = 0.995 * swell + 0.01 * random.normal();
    return 500 * (1 + 0.7 * Math.cos((2 * Math.PI * (tick / ticksPerHour - peakHour)) / 24)) * Math.exp(swell);
  });
}

function campaignRates(random: Random): number[] {
  return spells(2 * weekTicks, (index) =>
    index % 2 === 0
      ? { hours: random.between(3, 20), level: 0 }
      : { hours: random.between(5, 24), level: random.between(250, 800) },
  );
}

/** `rates` covers the week before the backtest and the week itself. */
function workloadOf(rates: readonly number[], random: Random, hasHistory: boolean): Workload {
  const arrivals = rates.map((rate) => random.poisson(rate / ticksPerHour));
  return {
    history: hasHistory ? arrivals.slice(0, weekTicks) : [],
    arrivals: arrivals.slice(weekTicks),
    rates: rates.slice(weekTicks),
  };
}

export function standardScenarios({ market, hasHistory }: Conditions): Scenario[] {
  const scenario = (
    name: string,
    description: string,
    config: Partial<Settings>,
    draw: (random: Random, seed: number, settings: Settings) => Partial<Trial> = () => ({}),
  ): Scenario => ({
    name,
    market,
    description,
    trial(seed) {
      const settings = { ...defaultSettings, max_dph: 10, ...settingsIn(market), ...config };
      return {
        ticks: weekTicks,
        settings,
        targetAt: () => settings.target_proofs_hr,
        workload: null,
        market: modelMarket(seed, market, settings),
        ...draw(new Random(seed, 'scenario', name), seed, settings),
      };
    },
  });
  const underDemand = { scaling: 'demand', target_proofs_hr: 1500 } as const;
  return [
    scenario('steady', 'A target of 500 tasks/h all week.', { target_proofs_hr: 500 }),
    scenario('changing', 'The target jumps to between 200 and 1,000 every 12 to 36 hours.', {}, (random) => {
      const targets = spells(weekTicks, () => ({
        hours: random.between(12, 36),
        level: 50 * Math.round(random.between(4, 20)),
      }));
      return { targetAt: (tick) => targets[Math.min(tick, weekTicks - 1)] ?? 0 };
    }),
    scenario('tight', 'A target of 1,000 on $2/h, which cannot buy it.', { target_proofs_hr: 1000, max_dph: 2 }),
    scenario('daily', 'Demand swings between about 150 and 850 tasks/h each day.', underDemand, (random) => ({
      workload: workloadOf(dailyRates(random), random, hasHistory),
    })),
    scenario('campaigns', '250 to 800 tasks/h for 5 to 24 hours, then none for 3 to 20.', underDemand, (random) => ({
      workload: workloadOf(campaignRates(random), random, hasHistory),
    })),
    scenario(
      'drought',
      "A target of 500. After two days Vast has no more offers, and its rentals run out. RunPod's pods cost up to $3/h.",
      { target_proofs_hr: 500, markets: ['vast', 'runpod'], max_dph: 25 },
      (_random, seed, settings) => ({ market: dryingMarket(seed, market, settings, { dryHour: 48, mostDph: 3 }) }),
    ),
  ];
}
