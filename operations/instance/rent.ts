import { fleetSettings, lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances, type InstanceRow, lockInstance, updateInstance } from '../../adapters/postgres/instances.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { exceeds, passMark } from '../../domain/budget/guard.js';
import { freezesFleet } from '../../domain/budget/pause.js';
import { describeExcess } from '../../domain/budget/shedding.js';
import { NotYet } from '../../domain/errors.js';
import { formatDuration } from '../../domain/format.js';
import { bootstrapScript } from '../../domain/instance/bootstrap.js';
import { marketLabel } from '../../domain/market/label.js';
import type { Machine, RentOrder } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { pausesInForce } from '../budget/pauses.js';
import type { Context } from '../context.js';
import { endRefusals, recordRefusal } from '../market/refusals.js';
import { type Transaction, transact } from '../transaction.js';
import { findInstance } from './find.js';
import { hashNodeToken, newNodeToken } from './node-token.js';
import { closeUnrented, recordMachine } from './rental-record.js';

const isResolved = (row: InstanceRow): boolean => row.vast_id !== null || row.destroyed_at !== null;
const labelOf = (ctx: Context, uuid: string): string => marketLabel({ ...ctx, uuid });

/** The benchmark that this instance must reach at today's price and settings. */
export const instancePassMark = (row: InstanceRow, settings: Settings): number =>
  passMark(row.offer.dph, { ...settings, min_rate: row.min_rate ?? settings.min_rate });

/**
 * Brings a launch to the point where it has a machine or certainly has none, and throws NotYet until then. However
 * often and concurrently it runs, a create that may have made a machine is never sent again.
 */
export async function resolveRental(ctx: Context, uuid: string): Promise<InstanceRow> {
  const row = await findInstance(ctx.db, uuid);
  if (isResolved(row)) return row;
  const settings = await readSettings(ctx.db);
  if (row.create_sent_at !== null) return settle(ctx, row, settings);

  const waitLimitSeconds = Math.max(settings.load_timeout, settings.settle_time);
  if (row.state !== 'killed' && ctx.clock.nowMs() - Date.parse(row.launched_at) < waitLimitSeconds * 1000) {
    return create(ctx, row, settings);
  }
  return giveUp(ctx, row, `Vast took no create in ${formatDuration(waitLimitSeconds)}`);
}

function orderFor(ctx: Context, row: InstanceRow, settings: Settings, token: string): RentOrder {
  const { spec } = row;
  if (ctx.node.url === null || spec.image === null) throw new NotYet('This worker has no DROVER_NODE_URL');
  return {
    offerId: row.offer.offer_id,
    label: labelOf(ctx, row.uuid),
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
    onstart: spec.onstart ?? bootstrapScript(settings, ctx.market.origin),
  };
}

async function create(ctx: Context, row: InstanceRow, settings: Settings): Promise<InstanceRow> {
  const token = newNodeToken();
  const outcome = await ctx.market.rent(orderFor(ctx, row, settings, token), () => claimCreate(ctx, row.uuid, token));
  switch (outcome.kind) {
    case 'rented': {
      const rented = await recordMachine(ctx, row.uuid, outcome.vastId);
      await endRefusals(ctx);
      return rented;
    }
    case 'failed_to_start':
      return recordMachine(ctx, row.uuid, outcome.vastId, `Vast made a machine that will not start: ${outcome.reason}`);
    case 'refused':
      return recordRefusal(ctx, row, outcome.why, outcome.reason);
    case 'try_again':
      await releaseCreate(ctx, row.uuid, token);
      throw new NotYet(outcome.reason);
    case 'unknown':
      ctx.log.warn(
        `The create for offer ${row.offer.offer_id} got no clear answer, so drover looks for its label: ${outcome.reason}`,
      );
      throw new NotYet(outcome.reason);
    case 'unsent':
      return resolveRental(ctx, row.uuid);
  }
}

/** The compare-and-set that lets one create through. */
function claimCreate(ctx: Context, uuid: string, token: string): Promise<boolean> {
  return transact(ctx, async (tx) => {
    const settings = fleetSettings(await lockFleet(tx.db));
    const row = await lockInstance(tx.db, uuid);
    if (row.state === 'killed' || row.create_sent_at !== null) return false;
    const objection = await lateObjection(ctx, tx, row, settings);
    if (objection !== null) await closeUnrented(tx, row, `it was not rented, because ${objection}`);
    else await updateInstance(tx.db, uuid, { create_sent_at: ctx.clock.now(), token_hash: hashNodeToken(token) });
    return objection === null;
  });
}

/** A create can wait minutes for its turn. A pause or a lowered limit in that time still stops it. */
async function lateObjection(
  ctx: Context,
  tx: Transaction,
  row: InstanceRow,
  settings: Settings,
): Promise<string | null> {
  const pause = (await pausesInForce(ctx, tx.db)).find((each) => freezesFleet(each) || row.launched_by === 'agent');
  if (pause !== undefined) return `launching is paused (${pause.reason})`;
  const others = (await billingInstances(tx.db)).filter(
    (each) => each.create_sent_at !== null || each.vast_id !== null,
  );
  const dph = others.reduce((sum, each) => sum + each.offer.dph, row.offer.dph);
  if (exceeds(dph, settings.max_dph)) return 'it no longer fits max_dph';
  if (others.length >= settings.max_instances) return 'it no longer fits max_instances';
  return describeExcess([...others, row], settings, ctx.clock.nowMs()) === null
    ? null
    : 'it no longer fits max_usd_per_day';
}

function releaseCreate(ctx: Context, uuid: string, token: string): Promise<void> {
  return transact(ctx, async (tx) => {
    const row = await lockInstance(tx.db, uuid);
    if (isResolved(row) || row.token_hash !== hashNodeToken(token)) return;
    await updateInstance(tx.db, uuid, { create_sent_at: null, token_hash: null });
  });
}

/** Looks for the machine of a create whose outcome is unknown. Only a listing that worked can end the wait. */
async function settle(ctx: Context, row: InstanceRow, settings: Settings): Promise<InstanceRow> {
  const label = labelOf(ctx, row.uuid);
  const askedMs = ctx.clock.nowMs();
  const claimed = row.claimed_vast_id === null ? null : await ctx.market.lookUp(row.claimed_vast_id);
  const candidates = claimed?.label === label ? [claimed] : await ctx.market.list(label);
  const machine = candidates.find((each) => each.label === label);
  if (machine !== undefined) return recordMachine(ctx, row.uuid, machine.vastId);
  // A machine that has reported exists, so the wait starts again with each of its reports.
  const lastSign = row.state === 'killed' || row.state === 'loading' ? row.create_sent_at : row.state_since;
  if (askedMs - Date.parse(lastSign ?? row.launched_at) < settings.settle_time * 1000) {
    throw new NotYet('No machine with this label is listed yet');
  }
  const late = (await credibleListing(ctx)).find((each) => each.label === label);
  if (late !== undefined) return recordMachine(ctx, row.uuid, late.vastId);
  return giveUp(
    ctx,
    row,
    `the create got no clear answer, and no machine appeared in ${formatDuration(settings.settle_time)}`,
  );
}

/** The whole listing, unless it leaves out a machine that should be there: then its silence about others means nothing. */
async function credibleListing(ctx: Context): Promise<Machine[]> {
  const staying = (await billingInstances(ctx.db)).filter((row) => row.state !== 'killed');
  const listedBefore = await readMachines(
    ctx.db,
    staying.map((row) => row.uuid),
  );
  const listing = await ctx.market.list();
  const listed = new Set<number | null>(listing.map((machine) => machine.vastId));
  const missing = staying.find((row) => listedBefore.has(row.uuid) && !listed.has(row.vast_id));
  if (missing !== undefined) throw new NotYet(`The listing leaves out ${missing.label}, so it may leave out others`);
  return listing;
}

async function giveUp(ctx: Context, seen: InstanceRow, reason: string): Promise<InstanceRow> {
  const row = await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, seen.uuid);
    return locked.create_sent_at === seen.create_sent_at ? closeUnrented(tx, locked, reason) : locked;
  });
  if (!isResolved(row)) throw new NotYet('Another attempt is sending the create');
  return row;
}
