import { DroverError } from '../../domain/errors.js';
import { formatDph, formatDuration, plural } from '../../domain/format.js';
import type { Offer } from '../../domain/market/offer.js';
import { sumOf } from '../../domain/planner/statistics.js';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import { rateIn } from '../../domain/unit.js';
import type { Listing } from '../model/index.js';
import { type MarketVariant, modelMarket, savedMarket, settingsIn } from './markets.js';
import { type Scenario, tickMs, ticksPerHour, type Workload, weekTicks } from './scenario.js';

/** What the operator brings. Whatever is left out is as in the steady scenario. */
export interface OwnInputs {
  config: Partial<Settings>;
  market: MarketVariant;
  /** A saved search, in place of the model's offers. */
  offers?: readonly Offer[];
  /** Which of the model's offers pass the operator's filter. */
  admits?: (listing: Listing) => boolean;
  /** Tasks in each tick. The last week is played, and what comes before it is the planner's history. */
  arrivals?: readonly number[];
}

function workloadOf(all: readonly number[]): Workload {
  const arrivals = all.slice(-weekTicks);
  if (arrivals.length < 3 * ticksPerHour || !arrivals.some((tasks) => tasks > 0)) {
    throw new DroverError('invalid', 'The demand must cover at least 3 hours, and have some tasks in its last 7 days.');
  }
  const rates = arrivals.map((_, tick) => {
    const around = arrivals.slice(Math.max(0, tick - ticksPerHour / 2), tick + ticksPerHour / 2);
    return (sumOf(around, (tasks) => tasks) / around.length) * ticksPerHour;
  });
  return { history: all.slice(-2 * weekTicks, -weekTicks), arrivals, rates };
}

function describe(settings: Settings, workload: Workload | null, offers: OwnInputs['offers']): string {
  const target = rateIn(settings.unit, settings.target_proofs_hr);
  const goal =
    workload === null
      ? `A target of ${target} for a week`
      : `${plural(Math.round(sumOf(workload.arrivals, (tasks) => tasks)), 'task')} in ${formatDuration((workload.arrivals.length * tickMs) / 1000)}, with a ceiling of ${target}`;
  const market = offers === undefined ? 'the simulated market' : plural(offers.length, 'saved offer');
  return `${goal}, within ${formatDph(settings.max_dph)}, on ${market}.`;
}

export function ownScenario({ config, market, offers, admits, arrivals }: OwnInputs): Scenario {
  if (config.scaling === 'demand' && arrivals === undefined) {
    throw new DroverError(
      'invalid',
      'The fleet file has scaling: demand. Give the demand with --demand FILE or --history.',
    );
  }
  const workload = arrivals === undefined ? null : workloadOf(arrivals);
  const target_proofs_hr = workload === null ? 500 : Math.ceil(2 * Math.max(...workload.rates));
  const scaling = workload === null ? 'target' : 'demand';
  const settings: Settings = {
    ...defaultSettings,
    target_proofs_hr,
    max_dph: 10,
    scaling,
    ...settingsIn(market),
    ...config,
    // Nothing applies its entries here, so the planner would rent for raises that never come.
    schedule: [],
  };
  for (const key of ['target_proofs_hr', 'max_dph'] as const) {
    if (settings[key] === 0)
      throw new DroverError('invalid', `The fleet file has ${key}: 0, so nothing would be rented.`);
  }
  return {
    name: 'own',
    market,
    description: describe(settings, workload, offers),
    trial: (seed) => ({
      ticks: workload?.arrivals.length ?? weekTicks,
      settings,
      targetAt: () => settings.target_proofs_hr,
      workload,
      market: offers ? savedMarket(seed, market, settings, offers) : modelMarket(seed, market, settings, { admits }),
    }),
  };
}
