import { sumOf } from '../../domain/planner/statistics.js';
import { type Moment, type Outcome, play, totalUsd } from './play.js';
import type { Policy, Scenario } from './scenario.js';

/** One policy in one scenario, over all seeds. */
export interface Score {
  policy: string;
  role: Policy['role'];
  /** The geometric mean over the seeds. Null when some seed delivered nothing. */
  usd_per_proof: number | null;
  service: number;
  /** These three are means for one run. */
  usd: Outcome['usd'];
  rentals: number;
  refused_launches: number;
}

export interface Comparison {
  scenario: string;
  market: string;
  description: string;
  scores: Score[];
  /** The rival with the cheapest proofs. */
  best_rival: string | null;
  /** The planner's cost per proof over the other's. */
  cost_to_best_rival: number | null;
  cost_to_clairvoyant: number | null;
  /** In points: above zero when the planner's service is the better. */
  service_over_best_rival: number | null;
  /** The course of the first seed, by policy. */
  moments: Record<string, Moment[]>;
}

/** Geometric means over comparisons. */
interface Ratios {
  cost_to_best_rival: number | null;
  cost_to_clairvoyant: number | null;
}

export interface MarketSummary extends Ratios {
  market: string;
  /** Of its scenarios, the highest cost and the lowest service against the best rival. */
  worst_cost: number | null;
  worst_service: number | null;
}

export interface Backtest extends Ratios {
  seeds: number[];
  comparisons: Comparison[];
  markets: MarketSummary[];
}

function geometricMean(values: readonly (number | null)[]): number | null {
  const mean = Math.exp(sumOf(values, (value) => Math.log(value ?? Number.NaN)) / values.length);
  return Number.isFinite(mean) && mean > 0 ? mean : null;
}

const ratiosOver = (comparisons: readonly Comparison[]): Ratios => ({
  cost_to_best_rival: geometricMean(comparisons.map((each) => each.cost_to_best_rival)),
  cost_to_clairvoyant: geometricMean(comparisons.map((each) => each.cost_to_clairvoyant)),
});

function summarise(market: string, all: readonly Comparison[]): MarketSummary {
  const comparisons = all.filter((each) => each.market === market);
  const worst = (pick: typeof Math.max, key: 'cost_to_best_rival' | 'service_over_best_rival'): number | null => {
    const value = pick(...comparisons.map((each) => each[key] ?? Number.NaN));
    return Number.isNaN(value) ? null : value;
  };
  return {
    market,
    ...ratiosOver(comparisons),
    worst_cost: worst(Math.max, 'cost_to_best_rival'),
    worst_service: worst(Math.min, 'service_over_best_rival'),
  };
}

function scoreOf({ name, role }: Policy, outcomes: readonly Outcome[]): Score {
  const mean = (amountOf: (outcome: Outcome) => number): number => sumOf(outcomes, amountOf) / outcomes.length;
  return {
    policy: name,
    role,
    usd_per_proof: geometricMean(outcomes.map(({ usd, delivered }) => totalUsd(usd) / delivered)),
    service: mean(({ service }) => service),
    usd: {
      proving: mean(({ usd }) => usd.proving),
      idle: mean(({ usd }) => usd.idle),
      starting: mean(({ usd }) => usd.starting),
      downloads: mean(({ usd }) => usd.downloads),
      draining: mean(({ usd }) => usd.draining),
      stopped: mean(({ usd }) => usd.stopped),
    },
    rentals: mean(({ instances }) => instances.length),
    refused_launches: mean(({ refused }) => refused),
  };
}

function verdictOn(scores: Score[]): Omit<Comparison, 'scenario' | 'market' | 'description' | 'moments'> {
  const cheapest = (role: Policy['role']): Score | undefined =>
    scores
      .filter((score) => score.role === role && score.usd_per_proof !== null)
      .sort((a, b) => (a.usd_per_proof ?? 0) - (b.usd_per_proof ?? 0))[0];
  const [planner, rival] = [cheapest('planner'), cheapest('rival')];
  const costTo = (other: Score | undefined): number | null =>
    planner?.usd_per_proof && other?.usd_per_proof ? planner.usd_per_proof / other.usd_per_proof : null;
  return {
    scores,
    best_rival: rival?.policy ?? null,
    cost_to_best_rival: costTo(rival),
    cost_to_clairvoyant: costTo(cheapest('clairvoyant')),
    service_over_best_rival: planner && rival ? 100 * (planner.service - rival.service) : null,
  };
}

/** Plays every policy in every scenario under the same seeds. `onTrial` is told before each scenario and seed. */
export function compare(
  scenarios: readonly Scenario[],
  policies: readonly Policy[],
  seeds: number[],
  onTrial: (scenario: Scenario, seed: number) => void = () => {},
): Backtest {
  const comparisons = scenarios.map((scenario): Comparison => {
    const played = policies.map((policy) => ({ policy, outcomes: [] as Outcome[] }));
    for (const seed of seeds) {
      onTrial(scenario, seed);
      const trial = scenario.trial(seed);
      for (const { policy, outcomes } of played) outcomes.push(play(trial, policy));
    }
    return {
      scenario: scenario.name,
      market: scenario.market,
      description: scenario.description,
      ...verdictOn(played.map(({ policy, outcomes }) => scoreOf(policy, outcomes))),
      moments: Object.fromEntries(played.map(({ policy, outcomes }) => [policy.name, outcomes[0]?.moments ?? []])),
    };
  });
  const markets = [...new Set(scenarios.map(({ market }) => market))].map((market) => summarise(market, comparisons));
  return { seeds, comparisons, markets, ...ratiosOver(comparisons) };
}
