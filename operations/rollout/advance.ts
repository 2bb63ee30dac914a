import { lockFleet } from '../../adapters/postgres/fleet.js';
import { instanceBy } from '../../adapters/postgres/instances.js';
import { pendingReplacements, rolloutFact } from '../../adapters/postgres/rollout.js';
import { shownPrice } from '../../domain/budget/agreed-price.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { Offer } from '../../domain/market/offer.js';
import { ProviderError } from '../../domain/market/provider.js';
import { chooseReplacement } from '../../domain/rollout/choice.js';
import { replacementKey } from '../../domain/rollout/rollout.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';
import { launch } from '../instance/launch.js';
import { takeSnapshot } from '../planner/snapshot.js';
import { transact } from '../transaction.js';
import { type DueLaunch, RolloutSteps } from './steps.js';

export const blockedAlertKey = 'rollout:blocked';

/** Throws what stands in the way, with its fix. */
export async function offerToReplace(ctx: Context, old: Instance): Promise<Offer> {
  const choice = chooseReplacement(old, await takeSnapshot(ctx));
  if ('offer' in choice) return choice.offer;
  throw new DroverError('refused', `Cannot start a replacement beside ${old.label}: ${choice.obstacle}`);
}

async function takeSteps(ctx: Context): Promise<DueLaunch | null> {
  const steps = await transact(ctx, async (tx) => {
    const locked = await RolloutSteps.lock(ctx, tx);
    await locked?.advance();
    return locked;
  });
  return steps?.due ?? null;
}

async function recordObstacle(ctx: Context, { key }: DueLaunch, obstacle: string): Promise<void> {
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const rollout = await rolloutFact.read(tx.db);
    if (rollout === null || replacementKey(rollout) !== key) return;
    // What stood in the way may be this very replacement, launched by another process.
    if ((await instanceBy(tx.db, 'launch_key', key)) !== null) return;
    await rolloutFact.write(tx.db, { ...rollout, note: oneLine(ctx.redact(obstacle), 1000) });
    const message = `The rollout is waiting. ${obstacle}. Or give it up with: drover replace --cancel`;
    await raiseAlert({ ...ctx, db: tx.db }, { key: blockedAlertKey, severity: 'warning', message });
  });
}

/** The monitor's step. All that it goes by is in the database, so it carries on after any restart. */
export async function advanceRollout(ctx: Context): Promise<void> {
  const rollout = await rolloutFact.read(ctx.db);
  if (rollout === null) return;
  if (rollout.state !== 'active' && (await pendingReplacements(ctx.db)).length === 0) {
    await resolveAlert(ctx, blockedAlertKey);
    return;
  }
  const due = await takeSteps(ctx);
  if (due !== null) {
    const { key, old } = due;
    try {
      const { offer_id: offerId, dph } = await offerToReplace(ctx, old);
      const reason = `the operator's replacement for ${old.label}`;
      await launch(ctx, {
        offerId,
        agreed: shownPrice(dph),
        by: 'agent',
        reason,
        key,
        notify: true,
        replaces: old.uuid,
      });
    } catch (error) {
      if (!(error instanceof DroverError || error instanceof ProviderError)) throw error;
      return recordObstacle(ctx, due, error.message);
    }
    // The rollout may have been cancelled during the launch.
    await takeSteps(ctx);
  }
  await resolveAlert(ctx, blockedAlertKey);
}
