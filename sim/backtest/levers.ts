import type { Settings } from '../../domain/schemas/settings/index.js';
import type { MarketLaws } from '../model/index.js';
import { modelMarket } from './markets.js';
import { planner } from './policies/index.js';
import type { Policy, Scenario } from './scenario.js';
import { standardScenarios } from './scenarios.js';

// Nobody publishes how long bids last, or how soon a parked machine's GPUs are taken. So each is played over a wide range.

interface Sweep {
  law: keyof MarketLaws;
  hours: number[];
  title(time: string): string;
  settings: Partial<Settings>;
  scenarios: string[];
}

const sweeps: Sweep[] = [
  {
    law: 'bidHours',
    hours: [0.25, 1, 4, 16, 64],
    title: (time) => `bids that last ${time}`,
    settings: { max_bid_instances: 20 },
    scenarios: ['steady', 'daily'],
  },
  {
    law: 'freeHours',
    hours: [1, 4, 16, 64],
    title: (time) => `parking with GPUs free for ${time}`,
    settings: { max_parked: 20 },
    scenarios: ['daily', 'campaigns'],
  },
];

export function leverScenarios(hasHistory: boolean): Scenario[] {
  const standard = standardScenarios({ market: 'vast', hasHistory });
  return sweeps.flatMap(({ law, hours, title, settings, scenarios }) =>
    hours.flatMap((value) =>
      standard
        .filter(({ name }) => scenarios.includes(name))
        .map(
          (scenario): Scenario => ({
            ...scenario,
            market: title(value < 1 ? `${value * 60}m` : `${value}h`),
            trial(seed) {
              const trial = scenario.trial(seed);
              const market = modelMarket(seed, 'vast', trial.settings, { laws: { [law]: value } });
              return { ...trial, market, settings: { ...trial.settings, ...settings } };
            },
          }),
        ),
    ),
  );
}

const withoutLevers: Policy = {
  name: 'drover without',
  role: 'rival',
  start(trial) {
    const decide = planner.start(trial);
    return (snapshot, tick) =>
      decide({ ...snapshot, config: { ...snapshot.config, max_bid_instances: 0, max_parked: 0 } }, tick);
  },
};

/** What a lever is worth shows against the same planner without it. */
export const leverPolicies: readonly Policy[] = [planner, withoutLevers];
