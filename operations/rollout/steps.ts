import { readSettings } from '../../adapters/postgres/fleet.js';
import { rolloutFact } from '../../adapters/postgres/rollout.js';
import { shownPrice } from '../../domain/budget/agreed-price.js';
import { DroverError, NotYet } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { Offer } from '../../domain/market/offer.js';
import { ProviderError } from '../../domain/market/provider.js';
import { cannotReplace, chooseReplacements } from '../../domain/rollout/choice.js';
import { type RolloutProgress, type RolloutStep, roomFor } from '../../domain/rollout/rollout.js';
import { minuteMs } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import { isPanicking } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { launch } from '../instance/launch.js';
import { takeSnapshot } from '../planner/snapshot.js';
import { transact } from '../transaction.js';
import { blockedAlertKey, type DueStep, RolloutReview } from './review.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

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

/** Records what the launch with this key still lacks, unless the rollout has gone past it. */
async function recordWait(ctx: Deps, key: string, obstacle: string, wanted: readonly Offer[]): Promise<void> {
  await transact(ctx, async (tx) => {
    const locked = await RolloutReview.lock(ctx, tx);
    await locked?.review();
    // What stood in the way may be this very replacement, launched by an earlier attempt.
    if (locked?.due?.launchKey !== key) return;
    const { rollout } = locked;
    const reserved = roomFor(wanted) ?? rollout.reserved;
    await rolloutFact.write(tx.db, { ...rollout, reserved, note: oneLine(ctx.redact(obstacle), 1000) });
    if (await isPanicking(ctx, tx.db)) return;
    const message = `The rollout is waiting. ${obstacle}. Or give it up with: drover replace --cancel`;
    await raiseAlert(ctx, { key: blockedAlertKey, severity: 'warning', message }, tx.db);
  });
}

/** Launches the first of the machines that cover `old`, and only when there is room for them all. */
async function launchReplacement(ctx: Deps, old: Instance, key: string): Promise<void> {
  const choice = chooseReplacements(old, await takeSnapshot(ctx));
  const waitBecause = async (why: string, wanted: readonly Offer[]): Promise<NotYet> => {
    await recordWait(ctx, key, why, wanted);
    return notYet(ctx, why);
  };
  if ('obstacle' in choice) throw await waitBecause(cannotReplace(old, choice.obstacle), choice.wanted);
  const [{ offer_id: offerId, dph }] = choice.offers;
  const reason = `the replacement for ${old.label}`;
  try {
    await launch(ctx, { offerId, agreed: shownPrice(dph), by: 'agent', reason, key, notify: true, replaces: old.uuid });
  } catch (error) {
    if (!(error instanceof DroverError || error instanceof ProviderError)) throw error;
    throw await waitBecause(error.message, choice.offers);
  }
}

// The workflow's steps. All that they go by is in the database, so each can be repeated after any restart.

export const readRollout = async (ctx: Deps, id: string): Promise<RolloutProgress> => (await review(ctx, id)).progress;

/** Ends when the machine labelled `old` has enough replacements rented, or when `old` is passed over. */
export async function rentReplacement(ctx: Deps, id: string, old: string): Promise<RolloutProgress> {
  const { due, progress } = await review(ctx, id);
  if (due?.old.label !== old) return progress;
  if (due.launchKey !== undefined) await launchReplacement(ctx, due.old, due.launchKey);
  // The rollout may have been cancelled during the launch.
  return unlessStillAt(ctx, 'rent', await readRollout(ctx, id));
}

/** Ends when the replacements have proved themselves, when one has failed, or when one more is needed. */
export const proveReplacement = async (ctx: Deps, id: string): Promise<RolloutProgress> =>
  unlessStillAt(ctx, 'prove', await readRollout(ctx, id));

/** Ends when the old machine is gone, because the next launch may need its budget. */
export const drainReplaced = async (ctx: Deps, id: string): Promise<RolloutProgress> =>
  unlessStillAt(ctx, 'drain', (await review(ctx, id, true)).progress);
