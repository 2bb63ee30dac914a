import type { Settings } from '../../domain/schemas/settings/index.js';
import type { MarketLaws } from '../model/index.js';
import { modelMarket } from './markets.js';
import { planner } from './policies/index.js';
import type { Policy, Scenario } from './scenario.js';
import { standardScenarios } from './scenarios.js';

// Nobody publishes how long bids last, or how often a parked machine's GPUs are taken. So each is played over a wide range.

interface Sweep {
  law: keyof MarketLaws;
  values: number[];
  title(value: number): string;
  settings: Partial<Settings>;
  scenarios: string[];
}

const sweeps: Sweep[] = [
  {
    law: 'bidHours',
    values: [0.25, 1, 4, 16, 64],
    title: (hours) => `bids that last ${hours < 1 ? `${hours * 60}m` : `${hours}h`}`,
    settings: { max_bid_instances: 20 },
    scenarios: ['steady', 'daily'],
  },
  {
    law: 'takenShare',
    values: [0.05, 0.3, 0.55, 0.8],
    title: (share) => `parking with ${Math.round(share * 100)}% of hosts taken`,
    settings: { max_parked: 20 },
    scenarios: ['daily', 'campaigns'],
  },
];

export function leverScenarios(hasHistory: boolean): Scenario[] {
  const standard = standardScenarios({ market: 'vast', hasHistory });
  return sweeps.flatMap(({ law, values, title, settings, scenarios }) =>
    values.flatMap((value) =>
      standard
        .filter(({ name }) => scenarios.includes(name))
        .map(
          (scenario): Scenario => ({
            ...scenario,
            market: title(value),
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
