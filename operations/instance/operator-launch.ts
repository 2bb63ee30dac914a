import { setTimeout as sleep } from 'node:timers/promises';
import type { InstanceRow } from '../../adapters/postgres/instances.js';
import { pingTemporal } from '../../adapters/temporal/link.js';
import { DroverError } from '../../domain/errors.js';
import type { Deployed } from '../../domain/views/replies.js';
import type { Context } from '../context.js';
import { withinQuota } from '../market/offers.js';
import { readSettings } from '../settings.js';
import { findInstance } from './find.js';
import { type LaunchRequest, launch } from './launch.js';

export interface DeployOrder extends Pick<LaunchRequest, 'holdSeconds' | 'overrides'> {
  offerId?: number | undefined;
  /** Without an offer: the cheapest one of this host. */
  machineId?: number | undefined;
}

const waitLimitMs = 30_000;

async function cheapestOfferOf(ctx: Context, { machineId, overrides }: DeployOrder): Promise<number> {
  if (machineId === undefined)
    throw new DroverError('invalid', 'Give an offer_id, or a machine_id for its cheapest offer.');
  const diskGb = overrides?.diskGb ?? (await readSettings(ctx)).disk_gb;
  const offers = await withinQuota(ctx, () => ctx.market.offersOfHost(machineId, diskGb));
  const [cheapest] = offers.map(({ offer }) => offer).sort((a, b) => a.dph - b.dph);
  if (cheapest !== undefined) return cheapest.offer_id;
  throw new DroverError('not_found', `Host ${machineId} has nothing for rent with ${diskGb} GB of disk.`);
}

async function awaitRental(ctx: Context, launched: InstanceRow): Promise<InstanceRow> {
  const giveUpMs = ctx.clock.nowMs() + waitLimitMs;
  let row = launched;
  for (let waitMs = 25; row.vast_id === null && row.state !== 'killed' && ctx.clock.nowMs() < giveUpMs; waitMs *= 1.5) {
    await sleep(Math.min(waitMs, 500));
    // The launch stands, so a failed read must not make the operator send it again.
    row = await findInstance(ctx.db, row.uuid).catch(() => row);
  }
  return row;
}

/** The operator's launch. It waits a while for Vast's answer, so that a refusal reaches whoever asked. */
export async function deploy(ctx: Context, order: DeployOrder): Promise<Deployed> {
  await pingTemporal(ctx.temporal);
  const offerId = order.offerId ?? (await cheapestOfferOf(ctx, order));
  const reason = order.holdSeconds === undefined ? 'by the operator' : 'by the operator, held for debugging';
  const row = await awaitRental(ctx, await launch(ctx, { ...order, offerId, by: 'operator', reason }));
  if (row.kill_cause === 'rent_failed')
    throw new DroverError('refused', `Cannot launch offer ${offerId}: ${row.kill_reason}`);
  return { ok: true, uuid: row.uuid, instance_id: row.vast_id };
}
