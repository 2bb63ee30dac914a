import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { Offer } from '../../domain/market/offer.js';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import { didYouMean } from '../../domain/suggest.js';
import { readDemandFile } from '../../sim/backtest/files/demand-file.js';
import { leverScenarios } from '../../sim/backtest/levers.js';
import { type MarketVariant, marketVariants } from '../../sim/backtest/markets.js';
import { type OwnInputs, ownScenario } from '../../sim/backtest/own-scenario.js';
import type { Scenario } from '../../sim/backtest/scenario.js';
import { standardScenarios } from '../../sim/backtest/scenarios.js';
import { offerOf, rowOf } from '../../sim/vast/model-offers.js';
import { diskDphOf, floorOf, type OfferRow, pricedFor } from '../../sim/vast/offer-rows.js';
import { readSavedSearch } from '../../sim/vast/saved-search.js';
import { savedRowFilter } from '../../workers/markets/filters.js';
import { connect } from '../client/connect.js';
import { nameOfInput, readInputFile } from '../client/input-file.js';
import { readFleetFile } from '../setup/fleet-file.js';

export interface ScenarioFlags {
  scenario?: string[];
  market?: string[];
  coldStart?: boolean;
  levers?: boolean;
  config?: string;
  offers?: string;
  demand?: string;
  history?: boolean;
}

const allMarkets = Object.keys(marketVariants) as MarketVariant[];
const largestFileKb = 50 * 1024;

function chosen<T extends string>(kind: string, typed: string, names: readonly T[]): T {
  const name = names.find((each) => each === typed.trim().toLowerCase());
  if (name !== undefined) return name;
  const hint = `${didYouMean(typed, names)} Choose from: ${names.join(', ')}.`;
  throw new DroverError('invalid', `There is no ${kind} "${oneLine(typed, 60)}".${hint}`);
}

/** Only a filter that the fleet file names applies: a saved search has had one already. */
function rowFilter({ offer_filter, disk_gb = defaultSettings.disk_gb }: Partial<Settings>): (row: OfferRow) => boolean {
  const passes = offer_filter === undefined ? () => true : savedRowFilter(offer_filter);
  return (row) => row.disk_space >= disk_gb && passes(pricedFor(row, disk_gb));
}

async function savedOffers(path: string, config: Partial<Settings>): Promise<Offer[]> {
  const rows = readSavedSearch(await readInputFile(path, largestFileKb), nameOfInput(path));
  const diskGb = config.disk_gb ?? defaultSettings.disk_gb;
  const offers = rows.filter(rowFilter(config)).map((row) => {
    const disk_dph = diskDphOf(row, diskGb);
    return { ...offerOf(row), dph: row.dph_base + disk_dph, disk_dph, min_bid_dph: floorOf(row) + disk_dph };
  });
  if (offers.length > 0) return offers;
  const cause = `none of its ${rows.length} offers passes offer_filter and has ${diskGb} GB of disk`;
  throw new DroverError('invalid', `Cannot use ${nameOfInput(path)}: ${cause}.`);
}

async function arrivalsOf({ demand, history }: ScenarioFlags): Promise<number[] | undefined> {
  if (demand !== undefined) return readDemandFile(await readInputFile(demand, largestFileKb), nameOfInput(demand));
  if (!history) return undefined;
  const { source, arrivals } = await connect().demand();
  if (source !== null) return arrivals;
  throw new DroverError('invalid', 'drover has no history of demand: it runs without a source of it.');
}

/** The operator's own scenario when a flag names one of their files, and otherwise the standard ones. */
export async function scenariosFor(flags: ScenarioFlags): Promise<Scenario[]> {
  if (flags.levers) return leverScenarios(!flags.coldStart);
  const isOwn = (flags.config ?? flags.offers ?? flags.demand ?? flags.history) !== undefined;
  const named = flags.market?.flatMap((list) => list.split(',')).map((typed) => chosen('market', typed, allMarkets));
  const markets = [...new Set(named ?? (isOwn ? ['vast' as const] : allMarkets))];
  if (!isOwn) {
    const all = markets.flatMap((market) => standardScenarios({ market, hasHistory: !flags.coldStart }));
    const names = [...new Set(all.map(({ name }) => name))];
    const wanted = flags.scenario?.flatMap((list) => list.split(',')).map((typed) => chosen('scenario', typed, names));
    return all.filter(({ name }) => wanted?.includes(name) ?? true);
  }
  const config = flags.config === undefined ? {} : await readFleetFile(flags.config);
  const passes = rowFilter(config);
  const inputs: Omit<OwnInputs, 'market'> = {
    config,
    offers: flags.offers === undefined ? undefined : await savedOffers(flags.offers, config),
    admits: config.offer_filter === undefined ? undefined : (listing) => passes(rowOf(listing)),
    arrivals: await arrivalsOf(flags),
  };
  return markets.map((market) => ownScenario({ ...inputs, market }));
}
