import { json } from '../../adapters/postgres/database.js';
import { fleetSettings, lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, lockInstance, updateInstance } from '../../adapters/postgres/instances.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { passMark, refuseLateCreate } from '../../domain/budget/guard.js';
import { NotYet } from '../../domain/errors.js';
import { formatDuration } from '../../domain/format.js';
import { bootstrapScript } from '../../domain/instance/bootstrap.js';
import { diskDphOf } from '../../domain/instance/instance.js';
import { rentalPhase } from '../../domain/instance/report.js';
import { marketLabel } from '../../domain/market/label.js';
import { isRentedOn } from '../../domain/market/markets.js';
import { priceOf } from '../../domain/market/offer.js';
import type { Machine, Provider, RentOrder } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { isTrial } from '../../domain/trial/trial.js';
import { pausesInForce } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { requireCaughtUp } from '../market/catching-up.js';
import { forgetOffer, type PriceCheck, recheckPrice } from '../market/quotes.js';
import { countFailedCreate, endRefusals, recordRefusal } from '../market/refusals.js';
import { usableMarkets } from '../market/usable.js';
import { transact } from '../transaction.js';
import { noteSentVariables } from '../trial/record.js';
import { findInstance } from './find.js';
import { hashNodeToken, newNodeToken } from './node-token.js';
import { closeUnrented, recordMachine } from './rental-record.js';

type Deps = Needs<'dataDir' | 'fleet' | 'installation' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

/** A claim lasts this long, or for half of `settle_time`, after which another worker may give the launch up. */
const longestClaimMs = 10_000;

const isResolved = (row: InstanceRow): boolean => rentalPhase(row) === 'settled';

const labelOnMarket = (ctx: Deps, uuid: string): string => marketLabel({ ...ctx, uuid });

/** The benchmark that this instance must reach at today's price and settings. */
export const instancePassMark = (row: InstanceRow, settings: Settings): number =>
  passMark(priceOf(row), { ...settings, min_rate: row.min_rate ?? settings.min_rate });

/**
 * Sends the create, unless one may have been sent already. However often and concurrently it runs, a create that may
 * have made a machine is never sent again. It throws NotYet when the create was certainly not taken and can be repeated.
 */
export async function sendCreate(ctx: Deps, uuid: string): Promise<InstanceRow> {
  const row = await findInstance(ctx, uuid);
  if (rentalPhase(row) !== 'unsent') return row;
  const settings = await readSettings(ctx.db);
  const market = ctx.markets.named(row.market);
  if (row.state !== 'killed') {
    const usable = await usableMarkets(ctx, settings);
    // Waiting for this market would keep the agent from renting on another.
    if (row.launched_by === 'agent' && usable.length > 0 && !usable.includes(market)) {
      const why = isRentedOn(settings, market.name)
        ? 'cannot be listed or has no credit'
        : 'was taken off the setting markets';
      return withdrawUnsent(ctx, uuid, `${market.words.title} ${why}`);
    }
    await requireCaughtUp(ctx, market);
  }
  const waitLimitSeconds = Math.max(settings.load_timeout, settings.settle_time);
  if (row.state !== 'killed' && ctx.clock.nowMs() - Date.parse(row.launched_at) < waitLimitSeconds * 1000) {
    return create(ctx, row, settings);
  }
  return giveUp(ctx, row, `${market.words.title} took no create in ${formatDuration(waitLimitSeconds)}`);
}

function withdrawUnsent(ctx: Deps, uuid: string, why: string): Promise<InstanceRow> {
  return transact(ctx, async (tx) => {
    const row = await lockInstance(tx.db, uuid);
    return rentalPhase(row) === 'unsent' ? closeUnrented(tx, row, 'stopped', `it was not rented, because ${why}`) : row;
  });
}

/** Looks for the machine of a create whose outcome is unknown, and throws NotYet until that is settled. */
export async function findRentedMachine(ctx: Deps, uuid: string): Promise<InstanceRow> {
  const row = await findInstance(ctx, uuid);
  return rentalPhase(row) === 'unclear' ? settle(ctx, row, await readSettings(ctx.db)) : row;
}

/** Brings a launch to the point where it has a machine or certainly has none, and throws NotYet until then. */
export async function resolveRental(ctx: Deps, uuid: string): Promise<InstanceRow> {
  await sendCreate(ctx, uuid);
  const row = await findRentedMachine(ctx, uuid);
  if (!isResolved(row)) throw new NotYet('Another attempt is sending the create');
  return row;
}

function orderFor(ctx: Deps, row: InstanceRow, settings: Settings, token: string): Omit<RentOrder, 'isStale'> {
  const { spec } = row;
  if (ctx.node.url === null || spec.image === null) throw new NotYet('This worker has no DROVER_NODE_URL');
  return {
    offerId: row.offer.offer_id,
    needs: { cpu_ram_gb: row.offer.cpu_ram_gb, cpu_cores: row.offer.cpu_cores, filter: settings.offer_filter },
    bidDph: row.bid_dph === null ? undefined : row.bid_dph - diskDphOf(row),
    label: labelOnMarket(ctx, row.uuid),
    image: spec.image,
    imageLogin: ctx.node.imageLogin,
    diskGb: spec.disk_gb,
    env: {
      ...spec.env,
      ...ctx.node.env,
      DROVER_NODE_URL: ctx.node.url,
      DROVER_NODE_TOKEN: token,
      MIN_RATE: String(Math.ceil(instancePassMark(row, settings) * 10 - 1e-9) / 10),
    },
    onstart: spec.onstart ?? bootstrapScript(settings, ctx.markets.named(row.market).selfDestructScript),
  };
}

async function create(ctx: Deps, row: InstanceRow, settings: Settings): Promise<InstanceRow> {
  const token = newNodeToken();
  const market = ctx.markets.named(row.market);
  // A process can freeze for any time after its claim. By then the launch may have been given up, or paused.
  const claimLastsMs = Math.min(longestClaimMs, settings.settle_time * 500);
  let claimedMs = 0;
  const isStale = (): boolean => ctx.clock.nowMs() - claimedMs > claimLastsMs;
  const order = { ...orderFor(ctx, row, settings, token), isStale };
  const outcome = await market.rent(order, async () => {
    const claimedAt = await claimCreate(ctx, row.uuid, token, await recheckPrice(ctx, row));
    claimedMs = claimedAt === null ? 0 : Date.parse(claimedAt);
    if (claimedAt !== null && isTrial(row)) await noteSentVariables(ctx.db, row.uuid, token, order.env);
    return claimedAt !== null;
  });
  switch (outcome.kind) {
    case 'rented': {
      const rented = await recordMachine(ctx, row.uuid, outcome);
      await endRefusals(ctx, market.name);
      return rented;
    }
    case 'failed_to_start':
      if (row.bid_dph !== null) await forgetOffer(ctx, row.offer.offer_id);
      return recordMachine(
        ctx,
        row.uuid,
        outcome,
        `${market.words.title} made a machine that will not start: ${outcome.reason}`,
      );
    case 'refused':
      return recordRefusal(ctx, row, outcome.why, outcome.reason);
    case 'try_again':
      await releaseCreate(ctx, row.uuid, token);
      throw new NotYet(outcome.reason);
    case 'unknown':
      ctx.log.warn(
        `The create for offer ${row.offer.offer_id} got no clear answer, so drover looks for its label: ${outcome.reason}`,
      );
      return findInstance(ctx, row.uuid);
    case 'unsent':
      return sendCreate(ctx, row.uuid);
  }
}

/** The compare-and-set that lets one create through, and answers when. A launch that may no longer go is withdrawn. */
function claimCreate(ctx: Deps, uuid: string, token: string, price: PriceCheck): Promise<string | null> {
  return transact(ctx, async (tx) => {
    const settings = fleetSettings(await lockFleet(tx.db));
    const row = await lockInstance(tx.db, uuid);
    if (row.state === 'killed' || row.create_sent_at !== null) return null;
    const withdraw = async (why: string): Promise<null> => {
      await closeUnrented(tx, row, 'stopped', `it was not rented, because ${why}`);
      return null;
    };
    if ('refusal' in price) return withdraw(price.refusal);

    const { offer } = price;
    const sent = (await billingInstances(tx.db)).filter((each) => rentalPhase(each) !== 'unsent');
    const launcher = row.launched_by === 'agent' ? 'agent' : 'operator';
    const pauses = await pausesInForce(ctx, tx.db);
    const refusal = refuseLateCreate(
      sent,
      pauses,
      { launcher, instance: { ...row, offer } },
      settings,
      tx.clock.nowMs(),
    );
    if (refusal !== null) return withdraw(refusal);
    const claim = { create_sent_at: tx.clock.now(), token_hash: hashNodeToken(token) };
    await updateInstance(tx.db, uuid, { ...claim, offer: json(offer), quoted_dph: row.bid_dph ?? offer.dph });
    return claim.create_sent_at;
  });
}

function releaseCreate(ctx: Deps, uuid: string, token: string): Promise<void> {
  return transact(ctx, async (tx) => {
    const row = await lockInstance(tx.db, uuid);
    if (isResolved(row) || row.token_hash !== hashNodeToken(token)) return;
    await updateInstance(tx.db, uuid, { create_sent_at: null, token_hash: null });
  });
}

/** Only a listing that worked can end the wait. */
async function settle(ctx: Deps, row: InstanceRow, settings: Settings): Promise<InstanceRow> {
  const label = labelOnMarket(ctx, row.uuid);
  const market = ctx.markets.named(row.market);
  const askedMs = ctx.clock.nowMs();
  const claimed = row.claimed_market_id === null ? null : await market.lookUp(row.claimed_market_id);
  const candidates = claimed?.label === label ? [claimed] : await market.list(label);
  const machine = candidates.find((each) => each.label === label);
  if (machine !== undefined) return recordMachine(ctx, row.uuid, machine);
  // A machine that has reported exists, so the wait starts again with each of its reports.
  const lastSign = row.state === 'killed' || row.state === 'loading' ? row.create_sent_at : row.state_since;
  if (askedMs - Date.parse(lastSign ?? row.launched_at) < settings.settle_time * 1000) {
    throw new NotYet('No machine with this label is listed yet');
  }
  const late = (await credibleListing(ctx, market)).find((each) => each.label === label);
  if (late !== undefined) return recordMachine(ctx, row.uuid, late);
  return giveUp(
    ctx,
    row,
    `the create got no clear answer, and no machine appeared in ${formatDuration(settings.settle_time)}`,
  );
}

/** The whole listing, unless it leaves out a machine that should be there: then its silence about others means nothing. */
async function credibleListing(ctx: Deps, market: Provider): Promise<Machine[]> {
  const staying = (await billingInstances(ctx.db)).filter(
    (row) => row.market === market.name && row.state !== 'killed',
  );
  const listedBefore = await readMachines(
    ctx.db,
    staying.map((row) => row.uuid),
  );
  const listing = await market.list();
  const listed = new Set<string | null>(listing.map((machine) => machine.id));
  const missing = staying.find((row) => listedBefore.has(row.uuid) && !listed.has(row.market_id));
  if (missing !== undefined) throw new NotYet(`The listing leaves out ${missing.label}, so it may leave out others`);
  return listing;
}

async function giveUp(ctx: Deps, seen: InstanceRow, reason: string): Promise<InstanceRow> {
  const row = await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const locked = await lockInstance(tx.db, seen.uuid);
    if (locked.create_sent_at !== seen.create_sent_at || isResolved(locked)) return locked;
    // Only a restore leaves a create in doubt that this database never claimed. That says nothing about the market.
    if (locked.create_sent_at !== null && locked.token_hash === null) {
      return closeUnrented(tx, locked, 'stopped', 'it was waiting when the backup was taken, and has no machine');
    }
    if (locked.state !== 'killed') await countFailedCreate(ctx, tx, locked, 'unanswered', reason);
    return closeUnrented(tx, locked, 'rent_failed', reason);
  });
  if (!isResolved(row)) throw new NotYet('Another attempt is sending the create');
  return row;
}
