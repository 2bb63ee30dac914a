import { plural } from '../../../domain/format.js';
import type { Backtest, Comparison, MarketSummary, Score } from '../compare.js';
import { totalUsd } from '../play.js';

export const formatRatio = (ratio: number | null): string => (ratio === null ? '-' : `${ratio.toFixed(3)}×`);
const formatPoints = (points: number | null): string =>
  points === null ? '-' : `${points <= -0.05 ? '-' : '+'}${Math.abs(points).toFixed(1)} points`;
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
const tokenShare = ({ usd }: Score, part: number): string =>
  totalUsd(usd) === 0 ? '-' : percent(part / totalUsd(usd));

/** The figures of a score, as both the terminal and the report show them. */
export const scoreColumns: { title: string; cell(score: Score): string }[] = [
  {
    title: '$/1000 tasks',
    cell: (score) => (score.usd_per_proof === null ? '-' : (1000 * score.usd_per_proof).toFixed(2)),
  },
  { title: 'service', cell: (score) => percent(score.service) },
  { title: 'spent', cell: (score) => `$${totalUsd(score.usd).toFixed(0)}` },
  {
    title: 'idle',
    cell: (score) => tokenShare(score, Math.max(0, score.usd.idle) + score.usd.draining + score.usd.stopped),
  },
  { title: 'starting', cell: (score) => tokenShare(score, score.usd.starting) },
  { title: 'downloads', cell: (score) => tokenShare(score, score.usd.downloads) },
  { title: 'rentals', cell: (score) => score.rentals.toFixed(0) },
];

export const verdictColumns: { title: string; cell(comparison: Comparison): string }[] = [
  { title: 'best rival', cell: (each) => each.best_rival ?? '-' },
  { title: 'cost to it', cell: (each) => formatRatio(each.cost_to_best_rival) },
  { title: 'service to it', cell: (each) => formatPoints(each.service_over_best_rival) },
  { title: 'cost to clairvoyant', cell: (each) => formatRatio(each.cost_to_clairvoyant) },
];

export const marketColumns: { title: string; cell(summary: MarketSummary): string }[] = [
  { title: 'cost to best rival', cell: (each) => formatRatio(each.cost_to_best_rival) },
  { title: 'at worst', cell: (each) => formatRatio(each.worst_cost) },
  { title: 'service at worst', cell: (each) => formatPoints(each.worst_service) },
  { title: 'cost to clairvoyant', cell: (each) => formatRatio(each.cost_to_clairvoyant) },
];

export const scenarioTitle = ({ scenario, market }: Comparison, { markets }: Backtest): string =>
  markets.length > 1 ? `${scenario} in ${market}` : scenario;

export function headline({ seeds, markets, cost_to_best_rival, cost_to_clairvoyant }: Backtest): string {
  if (cost_to_best_rival === null) {
    return 'Some runs delivered no tasks, so there is no overall figure. Check the budget, min_rate and the offers.';
  }
  const foresight = cost_to_clairvoyant === null ? '' : ` and ${formatRatio(cost_to_clairvoyant)} the clairvoyant's`;
  const ratios = `${formatRatio(cost_to_best_rival)} the best rival's${foresight}`;
  const costs = markets.map((each) => each.cost_to_best_rival ?? Number.NaN);
  const range = `Over ${markets.length} markets it is ${formatRatio(Math.min(...costs))} to ${formatRatio(Math.max(...costs))} the best rival's.`;
  return `Simulated over ${plural(seeds.length, 'seed')} from ${seeds[0]}: drover's cost per delivered task is ${ratios}.${markets.length > 1 ? ` ${range}` : ''}`;
}
