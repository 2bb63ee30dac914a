import type { Db } from '../../adapters/postgres/database.js';
import { scheduleAppliedFact, unknownMachinesFact } from '../../adapters/postgres/facts.js';
import { type FleetRow, fleetSettings, readFleet } from '../../adapters/postgres/fleet.js';
import { bansByHost, hostRates } from '../../adapters/postgres/hosts.js';
import { recentInstances, toInstance } from '../../adapters/postgres/instances.js';
import { spentBetween } from '../../adapters/postgres/ledger.js';
import { rolloutFact } from '../../adapters/postgres/rollout.js';
import type { Search } from '../../adapters/postgres/searches.js';
import type { FleetRecords } from '../../domain/budget/usage.js';
import type { Demand } from '../../domain/demand/demand.js';
import { pinConflict } from '../../domain/instance/node-pin.js';
import { missingKey } from '../../domain/market/markets.js';
import { hostId, type Offer } from '../../domain/market/offer.js';
import { type Provider, ProviderError } from '../../domain/market/provider.js';
import type { Snapshot } from '../../domain/planner/snapshot.js';
import { roomKept } from '../../domain/rollout/rollout.js';
import { comingChanges } from '../../domain/schedule/times.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { dayMs, toIso } from '../../domain/time.js';
import { isTrial, withoutLessons } from '../../domain/trial/trial.js';
import { pausesInForce } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { currentDemand } from '../demand/current.js';
import { answersInTime } from '../market/in-time.js';
import { whyNoOffers } from '../market/no-offers.js';
import { findOffers, fleetQuery, type OfferSearch, storedOffers } from '../market/offers.js';
import { usableMarkets } from '../market/usable.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** A snapshot with every setting. */
export type FleetSnapshot = Snapshot & { config: Settings; demand: Demand };

/** How many rentals from before the last day the planner learns from. */
const pastRentals = 500;
/** How long one market's offers wait for another's. A sound search can take 20 s of paced calls. */
const searchPatienceMs = 40_000;

/** What the guard needs. It may run in a transaction. */
export async function readFleetRecords(ctx: Deps, db: Db, fleet: FleetRow): Promise<FleetRecords> {
  const nowMs = ctx.clock.nowMs();
  const [now, dayAgo] = [toIso(nowMs), toIso(nowMs - dayMs)];
  const pauses = await pausesInForce(ctx, db);
  const unknown = pauses.some(({ kind }) => kind === 'unadopted') ? await unknownMachinesFact.read(db) : null;
  const instances = (await recentInstances(db, dayAgo, pastRentals)).map((row) =>
    isTrial(row) ? withoutLessons(toInstance(row)) : toInstance(row),
  );
  const reserved = roomKept(await rolloutFact.read(db), instances);
  return {
    now,
    instances,
    ...(reserved !== null && { reserved }),
    spent_24h_usd: await spentBetween(db, dayAgo, now),
    pauses,
    ...(unknown !== null && { unadopted: unknown.unadopted }),
    ...(fleet.failures_forgiven_at !== null && { failures_forgiven_at: fleet.failures_forgiven_at }),
  };
}

/** The snapshot without offers. It calls nothing but the database, so it may run in a transaction. */
export async function fleetSnapshot(ctx: Deps, db: Db = ctx.db): Promise<FleetSnapshot> {
  // Read first: an entry that is applied between the two reads is then counted again, which is harmless, and not lost.
  const appliedMs = (await scheduleAppliedFact.read(db)) ?? undefined;
  const fleet = await readFleet(db);
  const loweredAt = [fleet.target_lowered_at, fleet.limit_lowered_at]
    .filter((at) => at !== null)
    .sort()
    .at(-1);
  const config = fleetSettings(fleet);
  return {
    ...(await readFleetRecords(ctx, db, fleet)),
    config,
    ...(config.schedule.length > 0 && { scheduled_changes: comingChanges(config, ctx.clock.nowMs(), appliedMs) }),
    offers: [],
    demand: await currentDemand(ctx, db),
    parking_markets: ctx.markets.known.filter(({ capabilities }) => capabilities.parking).map(({ name }) => name),
    host_rates: await hostRates(db),
    ...(loweredAt !== undefined && { config_changed_at: loweredAt }),
  };
}

function noMarket({ markets }: Deps, settings: Settings): string {
  const lacking = settings.markets.map((name) => missingKey(markets.named(name))).join(' and ');
  const usable = markets.all.map(({ name }) => name).join(',');
  return `markets is ${settings.markets.join(',')}, but ${lacking}. Set that and restart, or rent where there is a key with: drover config set markets=${usable}`;
}

/** Why no launch can go, each with its fix. `image` is the one that the launch would use. */
export function whatIsMissing(ctx: Deps, settings: Settings, image = settings.image): string[] {
  return [
    settings.max_dph === 0 && 'max_dph is 0. Give a budget with: drover config set max_dph=5',
    image === null && 'No image is set. Name one with: drover config set image=IMAGE',
    ctx.markets.renting(settings).length === 0 && noMarket(ctx, settings),
    ctx.node.url === null && 'DROVER_NODE_URL is not set. Set it to where machines reach the node API, and restart',
    pinConflict(ctx.node.tls, settings),
  ].filter((problem) => problem !== false);
}

/** The planner's input. When the market does not answer, it has no offers and says why. `isBrowsing` is as in `findOffers`. */
export async function takeSnapshot(ctx: Deps, isBrowsing = false): Promise<FleetSnapshot> {
  const settings = fleetSettings(await readFleet(ctx.db));
  const offers = await offersFor(ctx, settings, isBrowsing);
  // The search may have taken a while, so the fleet is read after it.
  return { ...(await fleetSnapshot(ctx)), ...offers };
}

async function unbanned(ctx: Deps, searches: readonly Search[]): Promise<Offer[]> {
  const banned = await bansByHost(ctx.db);
  return searches
    .flatMap(({ offers }) => offers)
    .map(({ offer }) => offer)
    .filter((offer) => !banned.has(hostId(offer)));
}

/** The offers of the last search, however old. Null when there has been none. */
export async function lastOffers(ctx: Deps, settings: Settings): Promise<Offer[] | null> {
  const stored = await Promise.all(
    (await usableMarkets(ctx, settings)).map((market) => storedOffers(ctx, market, fleetQuery(settings))),
  );
  const searches = stored.filter((search) => search !== null);
  return searches.length === 0 ? null : unbanned(ctx, searches);
}

async function searchOrExplain(
  ctx: Deps,
  market: Provider,
  settings: Settings,
  isBrowsing: boolean,
): Promise<OfferSearch | string> {
  try {
    return await findOffers(ctx, market, fleetQuery(settings), isBrowsing);
  } catch (error) {
    if (error instanceof ProviderError) return error.message;
    throw error;
  }
}

async function offersFor(
  ctx: Deps,
  settings: Settings,
  isBrowsing: boolean,
): Promise<Pick<Snapshot, 'offers' | 'offers_problem'>> {
  const missing = whatIsMissing(ctx, settings);
  if (missing.length > 0) return { offers: [], offers_problem: missing.join('. ') };
  const answers = await answersInTime(
    (await usableMarkets(ctx, settings)).map((market) => searchOrExplain(ctx, market, settings, isBrowsing)),
    (answer) => typeof answer !== 'string' && answer.offers.length > 0,
    searchPatienceMs,
  );
  const searches = answers.filter((answer) => answer !== null && typeof answer !== 'string');
  const problems = answers.filter((answer) => typeof answer === 'string');
  const offers = await unbanned(ctx, searches);
  if (offers.length > 0 || (problems.length === 0 && searches.some(({ matched }) => matched > 0))) return { offers };
  const problem = problems.join(' ') || (await whyNoOffers(ctx, fleetQuery(settings)));
  return problem === null ? { offers } : { offers, offers_problem: problem };
}
