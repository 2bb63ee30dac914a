import { randomUUID } from 'node:crypto';
import { type Db, json } from '../../adapters/postgres/database.js';
import { insertEvent } from '../../adapters/postgres/events.js';
import { fleetSettings, lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { bansByHost } from '../../adapters/postgres/hosts.js';
import { type InstanceRow, insertInstance, instanceBy, isBeingRented } from '../../adapters/postgres/instances.js';
import { startRun } from '../../adapters/temporal/runs.js';
import { describeRental, instanceNotice } from '../../domain/agent/notification.js';
import { type AgreedPrice, shownPrice } from '../../domain/budget/agreed-price.js';
import { downloadUsd } from '../../domain/budget/daily-spend.js';
import { refuseLaunch } from '../../domain/budget/guard.js';
import type { Launcher } from '../../domain/budget/pauses.js';
import { agentUsage, limitUsage } from '../../domain/budget/usage.js';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { ownRival } from '../../domain/instance/instance.js';
import { type Spec, toSpec } from '../../domain/instance/spec.js';
import { isRentedOn, marketTitle } from '../../domain/market/markets.js';
import { hostId, hostName, type Offer, type OfferId, termsOf } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { trialLauncher } from '../../domain/trial/trial.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { cannotLaunch, type PricedOffer, quoteForAgent, quoteForOperator } from '../market/quotes.js';
import { readFleetRecords, whatIsMissing } from '../planner/snapshot.js';
import { type Transaction, transact } from '../transaction.js';
import { describeStart } from './wake.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

export interface LaunchRequest {
  offerId: OfferId;
  /** What bounds the price. The agent's launches are always bounded, by default by what it was last shown. */
  agreed?: AgreedPrice | undefined;
  /** Rent by bid, at this price with the disk. */
  bidDph?: number | undefined;
  /** The agent may rent only what passes `offer_filter`, on a host that is not shunned. */
  by: 'agent' | 'operator' | typeof trialLauncher;
  reason: string;
  /** A second launch with this key answers with the first. */
  key?: string;
  /** Notify the agent of a launch that follows its rules but that it did not make in a run. */
  notify?: boolean;
  holdSeconds?: number | undefined;
  /** The uuid of the instance to drain once this one has proved itself. */
  replaces?: string;
  overrides?: {
    image?: string;
    env?: Record<string, string>;
    diskGb?: number;
    minRate?: number;
    /** It can only raise the pass mark. */
    maxUsdPerProof?: number;
    commands?: Partial<Spec>;
  };
}

const findEarlier = async (db: Db, key: string | undefined): Promise<InstanceRow | null> =>
  key === undefined ? null : instanceBy(db, 'launch_key', key);

/** Answers with the launch that has this key, and makes the attempt only while there is none. */
export async function onceForKey(
  ctx: Deps,
  key: string | undefined,
  attempt: () => Promise<InstanceRow>,
): Promise<InstanceRow> {
  try {
    return (await findEarlier(ctx.db, key)) ?? (await attempt());
  } catch (error) {
    // A request with the same key may have taken the offer in the meantime.
    const twin = await findEarlier(ctx.db, key);
    if (twin === null) throw error;
    return twin;
  }
}

function specFor({ overrides = {} }: LaunchRequest, settings: Settings): Spec {
  const spec = toSpec(settings);
  const { image = spec.image, diskGb = spec.disk_gb, env, commands } = overrides;
  return { ...spec, ...commands, image, disk_gb: diskGb, env: { ...spec.env, ...env } };
}

/** Null follows the setting `min_rate`. */
function ownMinRate({ overrides = {}, bidDph }: LaunchRequest, offer: Offer, settings: Settings): number | null {
  const { minRate = null, maxUsdPerProof = Number.POSITIVE_INFINITY } = overrides;
  const forCost = (bidDph ?? offer.dph) / maxUsdPerProof;
  return forCost > (minRate ?? settings.min_rate) ? forCost : minRate;
}

function refuseUnlisted(market: string, { offerId }: LaunchRequest, settings: Settings): void {
  if (isRentedOn(settings, market)) return;
  const markets = [...settings.markets, market].join(',');
  throw cannotLaunch(
    offerId,
    `drover does not rent on ${marketTitle(market)}.\nAllow it with: drover config set markets=${markets}`,
  );
}

async function quote(ctx: Deps, request: LaunchRequest): Promise<PricedOffer & { spec: Spec }> {
  const settings = await readSettings(ctx.db);
  const spec = specFor(request, settings);
  const missing = whatIsMissing(ctx, settings, spec.image);
  if (missing.length > 0) throw cannotLaunch(request.offerId, missing.join('.\n'));
  const { offerId, bidDph = null } = request;
  // A market that bills more than the bid has not taken it as one.
  const bounds = [request.agreed ?? [], bidDph === null ? [] : shownPrice(bidDph)].flat();
  const asking = { bidDph, agreed: bounds.sort((a, b) => a.ceilingDph - b.ceilingDph)[0] ?? null };
  refuseUnlisted(ctx.markets.selling(offerId).name, request, settings);
  const priced = await (request.by === 'agent'
    ? quoteForAgent(ctx, offerId, settings, asking)
    : quoteForOperator(ctx, offerId, { filter: settings.offer_filter, diskGb: spec.disk_gb }, asking));
  return { ...priced, spec };
}

async function guard(ctx: Deps, tx: Transaction, request: LaunchRequest, offer: Offer): Promise<Settings> {
  const fleet = await lockFleet(tx.db);
  const settings = fleetSettings(fleet);
  const ban = (await bansByHost(tx.db)).get(hostId(offer));
  if (ban !== undefined) {
    const host = hostName(hostId(offer));
    const why = ban === '' ? '' : ` (${ban})`;
    throw cannotLaunch(request.offerId, `host ${host} is banned${why}.\nLift that with: drover unban ${host}`);
  }
  if (
    ctx.markets.named(offer.market).capabilities.sells === 'single_offers' &&
    (await isBeingRented(tx.db, offer.offer_id))
  ) {
    throw cannotLaunch(request.offerId, 'another launch is renting it already. See: drover instances');
  }
  const launcher: Launcher =
    request.holdSeconds === undefined && request.by !== trialLauncher ? request.by : 'debugger';
  const usageOf = request.by === 'agent' && request.replaces === undefined ? agentUsage : limitUsage;
  const records = await readFleetRecords(ctx, tx.db, fleet);
  const terms = termsOf({ offer, bid_dph: request.bidDph });
  const rival = ownRival(records.instances, terms);
  if (rival !== undefined) {
    throw cannotLaunch(
      request.offerId,
      `the fleet has ${rival.label} on that host, and the two would outbid each other.`,
    );
  }
  const refusal = refuseLaunch(usageOf(records, settings), terms, settings, launcher);
  if (refusal !== null) throw cannotLaunch(request.offerId, `${refusal.reason}.\n${refusal.remedy}`);
  return settings;
}

/** Checks the limits and reserves the budget, under the fleet's lock. The new row is the reservation. */
async function reserve(
  ctx: Deps,
  tx: Transaction,
  request: LaunchRequest,
  { offer, agreed, spec }: PricedOffer & { spec: Spec },
): Promise<InstanceRow> {
  await lockFleet(tx.db);
  const twin = await findEarlier(tx.db, request.key);
  if (twin !== null) return twin;
  const settings = await guard(ctx, tx, request, offer);
  const nowMs = ctx.clock.nowMs();
  const reason = oneLine(ctx.redact(request.reason));
  const uuid = randomUUID();
  const row = await insertInstance(tx.db, {
    uuid,
    label: uuid,
    market: offer.market,
    agreed_price: agreed && json(agreed),
    launch_key: request.key ?? null,
    launched_by: request.by,
    launch_reason: reason,
    state: 'loading',
    offer: json(offer),
    bid_dph: request.bidDph ?? null,
    quoted_dph: request.bidDph ?? offer.dph,
    spec: json(spec),
    min_rate: ownMinRate(request, offer, settings),
    download_usd: request.by === trialLauncher ? 0 : downloadUsd(offer, settings),
    launched_at: toIso(nowMs),
    state_since: toIso(nowMs),
    held_until: request.holdSeconds === undefined ? null : toIso(nowMs + request.holdSeconds * 1000),
    replaces: request.replaces ?? null,
  });
  await insertEvent(tx.db, { uuid: row.uuid, at: row.launched_at, from_state: null, to_state: 'loading', reason });
  await audit(tx, 'launch', row, { reason: `offer ${offer.offer_id}, ${describeRental(row)}: ${reason}` });
  if (request.notify ?? request.by !== 'agent') await tx.notify(instanceNotice(row, null, reason));
  return row;
}

/** Answers with the offer that `launch` would rent now, or throws what it would throw. It changes nothing. */
export async function checkLaunch(ctx: Deps, request: LaunchRequest): Promise<Offer> {
  const { offer } = await quote(ctx, request);
  await transact(ctx, (tx) => guard(ctx, tx, request, offer));
  return offer;
}

/** The one way to spend money. It returns once the budget is reserved; the instance's workflow rents the machine. */
export function launch(ctx: Deps, request: LaunchRequest): Promise<InstanceRow> {
  return onceForKey(ctx, request.key, async () => {
    const priced = await quote(ctx, request);
    const row = await transact(ctx, (tx) => reserve(ctx, tx, request, priced));
    try {
      await startRun(ctx.temporal, await describeStart(ctx, row, true));
    } catch (error) {
      ctx.log.warn(`The monitor will start the workflow for ${describeRental(row)}: ${messageOf(error)}`);
    }
    return row;
  });
}
