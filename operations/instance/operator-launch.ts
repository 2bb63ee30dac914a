import { setTimeout as sleep } from 'node:timers/promises';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { type AgreedPrice, highestPrice, shownPrice } from '../../domain/budget/agreed-price.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { wasNeverRented } from '../../domain/instance/instance.js';
import { type HostId, hostMarket, hostName, type OfferId } from '../../domain/market/offer.js';
import { releasedMachineId } from '../../domain/views/released.js';
import type { Needs } from '../context.js';
import { alertingOnQuota } from '../market/offers.js';
import { readSettings } from '../settings.js';
import { whoActs } from '../transaction.js';
import { findInstance } from './find.js';
import { type LaunchRequest, launch, onceForKey } from './launch.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

export interface DeployOrder extends Pick<LaunchRequest, 'bidDph' | 'holdSeconds' | 'overrides'> {
  offerId?: OfferId | undefined;
  maxPriceDph?: number | undefined;
  /** In place of a highest price: the prices that the operator saw. */
  shown?: { dph: number; usd_per_gb_down?: number | undefined } | undefined;
  key?: string | undefined;
  /** Without an offer: the cheapest one of this host. */
  host?: HostId | undefined;
  /** For the market's answer. */
  waitSeconds?: number | undefined;
}

export const longestWaitSeconds = 30;

async function findCheapestOffer(ctx: Deps, { host, overrides }: DeployOrder): Promise<OfferId> {
  if (host === undefined) throw new DroverError('invalid', 'Give an offer_id, or a machine_id for its cheapest offer.');
  const diskGb = overrides?.diskGb ?? (await readSettings(ctx)).disk_gb;
  const market = ctx.markets.named(hostMarket(host));
  const [cheapest] = await alertingOnQuota(ctx, market, () => market.offersOfHost(hostName(host), diskGb));
  if (cheapest !== undefined) return cheapest.offer.offer_id;
  throw new DroverError('not_found', `Host ${hostName(host)} has nothing for rent with ${diskGb} GB of disk.`);
}

function agreedPrice({ maxPriceDph, shown }: DeployOrder): AgreedPrice | undefined {
  if (maxPriceDph === undefined) return shown && shownPrice(shown.dph, shown.usd_per_gb_down);
  if (shown !== undefined) throw new DroverError('invalid', 'Give max_price_dph or shown, not both.');
  return highestPrice(maxPriceDph);
}

function reserveFor(ctx: Deps, order: DeployOrder): Promise<InstanceRow> {
  // The prefix keeps the operator's keys apart from those of the agent and of rollouts.
  const key = order.key === undefined ? undefined : `operator:${order.key}`;
  return onceForKey(ctx, key, async () => {
    await pingTemporal(ctx.temporal);
    return launch(ctx, {
      ...order,
      agreed: agreedPrice(order),
      offerId: order.offerId ?? (await findCheapestOffer(ctx, order)),
      by: 'operator',
      reason: `by ${actorInProse(ctx.actor)}${order.holdSeconds === undefined ? '' : ', held for debugging'}`,
      key,
    });
  });
}

async function awaitRental(ctx: Deps, launched: InstanceRow, seconds = longestWaitSeconds): Promise<InstanceRow> {
  const giveUpMs = performance.now() + seconds * 1000;
  let row = launched;
  for (
    let waitMs = 25;
    row.market_id === null && row.state !== 'killed' && performance.now() < giveUpMs;
    waitMs *= 1.5
  ) {
    await sleep(Math.min(waitMs, 500));
    // The launch stands, so a failed read must not make the operator send it again.
    row = await findInstance(ctx, row.uuid).catch(() => row);
  }
  return row;
}

/** The operator's launch. It waits a while for the market's answer, so that a refusal reaches whoever asked. */
export async function deploy(ctx: Deps, order: DeployOrder): Promise<InstanceRow> {
  const launched = await reserveFor(ctx, order).catch((error: unknown) => {
    const { offerId: offer, host } = order;
    const fields = { event: 'deploy_refused', offer, host: host && releasedMachineId(host), ...whoActs(ctx.actor) };
    ctx.log.warn(`Refused a deploy by ${actorInProse(ctx.actor)}: ${oneLine(messageOf(error), 1000)}`, fields);
    throw error;
  });
  const row = await awaitRental(ctx, launched, order.waitSeconds);
  if (row.kill_cause !== 'rent_failed' && !wasNeverRented(row)) return row;
  throw new DroverError('refused', `Cannot launch offer ${row.offer.offer_id}: ${row.kill_reason}`);
}
