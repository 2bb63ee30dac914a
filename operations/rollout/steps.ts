import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { instanceBy } from '../../adapters/postgres/instances.js';
import { rolloutFact } from '../../adapters/postgres/rollout.js';
import { shownPrice } from '../../domain/budget/agreed-price.js';
import { DroverError, NotYet } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { Offer } from '../../domain/market/offer.js';
import { ProviderError } from '../../domain/market/provider.js';
import { chooseReplacement } from '../../domain/rollout/choice.js';
import { type RolloutProgress, type RolloutStep, replacementKey } from '../../domain/rollout/rollout.js';
import { minuteMs } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { launch } from '../instance/launch.js';
import { takeSnapshot } from '../planner/snapshot.js';
import { transact } from '../transaction.js';
import { type DueStep, RolloutReview } from './review.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

export const blockedAlertKey = 'rollout:blocked';

/** Throws what stands in the way, with its fix. */
export async function offerToReplace(ctx: Deps, old: Instance): Promise<Offer> {
  const choice = chooseReplacement(old, await takeSnapshot(ctx));
  if ('offer' in choice) return choice.offer;
  throw new DroverError('refused', `Cannot start a replacement beside ${old.label}: ${choice.obstacle}`);
}

/** The row is reviewed even when it is another rollout's, since that also ends replacements that nothing waits for. */
async function review(
  ctx: Deps,
  id: string,
  mayDrain = false,
): Promise<{ progress: RolloutProgress; due: DueStep | null }> {
  const locked = await transact(ctx, async (tx) => {
    const found = await RolloutReview.lock(ctx, tx);
    await found?.review({ mayDrain: mayDrain && found.rollout.id === id });
    return found;
  });
  if (locked?.rollout.id !== id) {
    return { progress: { state: 'cancelled', note: 'it is no longer the current rollout', due: null }, due: null };
  }
  const { rollout, due } = locked;
  if (due?.launchKey === undefined) await resolveAlert(ctx, blockedAlertKey);
  return {
    progress: { state: rollout.state, note: rollout.note, due: due && { step: due.step, old: due.old.label } },
    due,
  };
}

async function notYet(ctx: Deps, why: string): Promise<NotYet> {
  return new NotYet(why, Math.min((await readSettings(ctx.db)).monitor_interval * 1000, minuteMs));
}

/** Answers once the rollout is past this step, and until then throws what it waits for. */
async function unlessStillAt(ctx: Deps, step: RolloutStep, progress: RolloutProgress): Promise<RolloutProgress> {
  if (progress.due?.step === step) throw await notYet(ctx, progress.note);
  return progress;
}

async function recordObstacle(ctx: Deps, key: string, obstacle: string): Promise<void> {
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const rollout = await rolloutFact.read(tx.db);
    if (rollout === null || replacementKey(rollout) !== key) return;
    // What stood in the way may be this very replacement, launched by an earlier attempt.
    if ((await instanceBy(tx.db, 'launch_key', key)) !== null) return;
    await rolloutFact.write(tx.db, { ...rollout, note: oneLine(ctx.redact(obstacle), 1000) });
    const message = `The rollout is waiting. ${obstacle}. Or give it up with: drover replace --cancel`;
    await raiseAlert(ctx, { key: blockedAlertKey, severity: 'warning', message }, tx.db);
  });
}

async function launchReplacement(ctx: Deps, old: Instance, key: string): Promise<void> {
  try {
    const { offer_id: offerId, dph } = await offerToReplace(ctx, old);
    const reason = `the operator's replacement for ${old.label}`;
    await launch(ctx, { offerId, agreed: shownPrice(dph), by: 'agent', reason, key, notify: true, replaces: old.uuid });
  } catch (error) {
    if (!(error instanceof DroverError || error instanceof ProviderError)) throw error;
    await recordObstacle(ctx, key, error.message);
    throw await notYet(ctx, error.message);
  }
}

// The workflow's steps. All that they go by is in the database, so each can be repeated after any restart.

export const readRollout = async (ctx: Deps, id: string): Promise<RolloutProgress> => (await review(ctx, id)).progress;

/** Ends when the replacement for the machine labelled `old` has a machine, or when `old` is passed over. */
export async function rentReplacement(ctx: Deps, id: string, old: string): Promise<RolloutProgress> {
  const { due, progress } = await review(ctx, id);
  if (due?.old.label !== old) return progress;
  if (due.launchKey !== undefined) await launchReplacement(ctx, due.old, due.launchKey);
  // The rollout may have been cancelled during the launch.
  return unlessStillAt(ctx, 'rent', await readRollout(ctx, id));
}

/** Ends when the replacement is running, or has failed. */
export const proveReplacement = async (ctx: Deps, id: string): Promise<RolloutProgress> =>
  unlessStillAt(ctx, 'prove', await readRollout(ctx, id));

/** Ends when the old machine is gone, because the next launch may need its budget. */
export const drainReplaced = async (ctx: Deps, id: string): Promise<RolloutProgress> =>
  unlessStillAt(ctx, 'drain', (await review(ctx, id, true)).progress);
