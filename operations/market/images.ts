import type { Db } from '../../adapters/postgres/database.js';
import { hasBootedSince } from '../../adapters/postgres/events.js';
import { fact } from '../../adapters/postgres/facts.js';
import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { refuseOffer } from '../../adapters/postgres/searches.js';
import { isHeld } from '../../domain/instance/instance.js';
import type { OfferId } from '../../domain/market/offer.js';
import type { Machine, Provider } from '../../domain/market/provider.js';
import { minuteMs, toIso } from '../../domain/time.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { endInstance } from '../instance/end.js';
import { transact } from '../transaction.js';

// A machine whose image cannot be pulled is killed at once, and its host is not blamed. It counts toward
// `max_failed_launches`, which bounds the tries.

type Deps = Needs<'fleet' | 'webhook'>;

/** The last image that could not be pulled, and the offers on which that happened. */
const unpulledFact = fact<{ image: string | null; at: string; offers: OfferId[] }>('unpulled_image');
/** A registry may refuse only one host's address, so the next tries go elsewhere. */
const passOverMs = 30 * minuteMs;

const alertKey = 'image_pull';

/** After a change of the image, or a resume. */
export async function retryUnpulledOffers(db: Db): Promise<void> {
  const unpulled = await unpulledFact.read(db);
  if (unpulled === null) return;
  for (const offerId of unpulled.offers) await refuseOffer(db, offerId, toIso(0));
  await unpulledFact.write(db, { ...unpulled, offers: [] });
}

function giveUp(ctx: Deps, market: Provider, uuid: string, problem: string): Promise<void> {
  return transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const row = await lockInstance(tx.db, uuid);
    if (row.state !== 'loading') return;
    const { image } = row.spec;
    const reason = `${market.words.title} cannot pull the image ${image}: ${JSON.stringify(problem)}`;
    const message = `${reason} (on ${row.label}). No host is blamed. Check the registry, DROVER_IMAGE_LOGIN and: drover config get image`;
    await raiseAlert(ctx, { key: alertKey, severity: 'critical', message }, tx.db);
    const offers = new Set((await unpulledFact.read(tx.db))?.offers.slice(-200)).add(row.offer.offer_id);
    await unpulledFact.write(tx.db, { image, at: tx.clock.now(), offers: [...offers] });
    if (isHeld(row, tx.clock.nowMs())) return;
    await refuseOffer(tx.db, row.offer.offer_id, toIso(tx.clock.nowMs() + passOverMs));
    await endInstance(tx, uuid, { cause: 'rent_failed', reason, drain: false, change: { blameless: true } });
  });
}

/** Acts on what a listing says of each machine's image. */
export async function followImages(
  ctx: Deps,
  market: Provider,
  seen: readonly { row: InstanceRow; machine: Machine }[],
): Promise<void> {
  const failing = seen.flatMap(({ row, machine: { imageProblem } }) =>
    row.state === 'loading' && imageProblem !== undefined ? [{ uuid: row.uuid, imageProblem }] : [],
  );
  for (const { uuid, imageProblem } of failing) await giveUp(ctx, market, uuid, imageProblem);
  const unpulled = failing.length > 0 ? null : await unpulledFact.read(ctx.db);
  if (unpulled === null) return;
  const { image } = await readSettings(ctx.db);
  if (await hasBootedSince(ctx.db, unpulled.image, unpulled.at)) await resolveAlert(ctx, alertKey);
  else if (image !== unpulled.image)
    await endAlert(ctx, alertKey, `It was never pulled. The fleet's image is ${image}`);
  else return;
  await unpulledFact.write(ctx.db, null);
}
