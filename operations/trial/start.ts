import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { describeRental } from '../../domain/agent/notification.js';
import { highestPrice } from '../../domain/budget/agreed-price.js';
import { DroverError } from '../../domain/errors.js';
import { shunnedHosts } from '../../domain/health/failures.js';
import { occupiedHosts } from '../../domain/instance/instance.js';
import { missingKey } from '../../domain/market/markets.js';
import { hostId, type OfferId } from '../../domain/market/offer.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import {
  destroySeconds,
  isTrial,
  standIns,
  type TrialQuote,
  trialLauncher,
  trialSeconds,
  trialVariable,
} from '../../domain/trial/trial.js';
import type { Needs } from '../context.js';
import { checkLaunch, type LaunchRequest, launch } from '../instance/launch.js';
import { narrowedTo } from '../market/narrowed.js';
import { takeSnapshot } from '../planner/snapshot.js';
import { readSettings } from '../settings.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

const requestFor = (offerId: OfferId, dph: number, settings: Settings): LaunchRequest => ({
  offerId,
  agreed: highestPrice(dph),
  by: trialLauncher,
  reason: 'a trial by drover doctor --rent, which ends by itself',
  holdSeconds: trialSeconds(settings),
  overrides: { env: { [trialVariable]: '1' }, commands: standIns, minRate: 0 },
});

async function refuseSecond(ctx: Deps): Promise<void> {
  const other = (await billingInstances(ctx.db)).find(isTrial);
  if (other === undefined) return;
  throw new DroverError(
    'refused',
    `A trial is under way, and ends by itself. To end it now: drover kill ${other.label}`,
  );
}

function rentingOn(ctx: Deps, name: string, { markets }: Settings): Provider {
  const market = ctx.markets.named(name);
  if (!ctx.markets.all.includes(market))
    throw new DroverError('refused', `${missingKey(market)}. Set it, and restart drover.`);
  if (markets.some((each) => each === name)) return market;
  const advice = `Add it with: drover config set markets=${[...markets, name]}`;
  throw new DroverError('refused', `The setting markets leaves ${market.words.title} out. ${advice}`);
}

/** The cheapest offer that the fleet might rent, on `market` or any, if the guard would allow it. It changes nothing. */
export async function quoteTrial(ctx: Deps, market?: string): Promise<TrialQuote> {
  await refuseSecond(ctx);
  const searched = market === undefined ? ctx : narrowedTo(ctx, rentingOn(ctx, market, await readSettings(ctx)));
  const { config, instances, offers, offers_problem } = await takeSnapshot(searched);
  const avoided = new Set([...shunnedHosts(instances, config, ctx.clock.nowMs()).keys(), ...occupiedHosts(instances)]);
  const [cheapest] = offers.filter((offer) => !avoided.has(hostId(offer))).sort((a, b) => a.dph - b.dph);
  if (cheapest === undefined) {
    const why =
      offers_problem ?? 'No offer passes offer_filter on a host that the fleet would rent. See: drover offers';
    throw new DroverError('refused', `There is nothing to rent. ${why}`);
  }
  // Its price may have moved since the search.
  const offer = await checkLaunch(ctx, { ...requestFor(cheapest.offer_id, 0, config), agreed: undefined });
  const seconds = trialSeconds(config) + destroySeconds;
  return {
    market: offer.market,
    offer_id: offer.offer_id,
    description: describeRental({ offer }),
    dph: offer.dph,
    seconds,
    most_usd: (offer.dph * seconds) / 3600,
    download_usd_per_gb: offer.usd_per_gb_down,
  };
}

/** From here on the monitor takes it through its life, whatever becomes of whoever asked. */
export async function startTrial(ctx: Deps, offerId: OfferId, maxPriceDph: number): Promise<InstanceRow> {
  await pingTemporal(ctx.temporal);
  await refuseSecond(ctx);
  return launch(ctx, requestFor(offerId, maxPriceDph, await readSettings(ctx)));
}
