import { createHash } from 'node:crypto';
import { instanceBy } from '../../adapters/postgres/instances.js';
import { ceilingFor, projectedWith } from '../../domain/agent/bounds.js';
import type { Situation } from '../../domain/agent/briefing.js';
import { AlreadyDone, changeVerbs, describeOffer } from '../../domain/agent/changes.js';
import { notedPrefix } from '../../domain/agent/forgetting.js';
import { launchName } from '../../domain/agent/proposal.js';
import { lowersGoal, stricterAutonomy } from '../../domain/agent/terms.js';
import type { Change } from '../../domain/agent/views.js';
import { toolUserTitle } from '../../domain/audit/actor.js';
import { DroverError } from '../../domain/errors.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { Offer, OfferId } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { dayMs } from '../../domain/time.js';
import { toReleasedOffer } from '../../domain/views/released.js';
import { raiseAlert } from '../alerts/alerts.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { findInstance } from '../instance/find.js';
import { checkLaunch, launch } from '../instance/launch.js';
import { noteShownOffers } from '../market/quotes.js';
import { fleetSnapshot, lastOffers } from '../planner/snapshot.js';
import { askApproval } from './approvals.js';
import { asRefusal } from './as-refusal.js';
import { checkChange, makeChange } from './changes.js';
import { addNote, checkRemoval, recall, removeNote } from './notes.js';
import { liveReaders } from './readers.js';
import type { Effect, LaunchOrder, World } from './tools/tool.js';

type Deps = Needs<'dataDir' | 'instanceWorkflows' | 'fleet' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

/** On what grounds a tool is called. */
export interface Mandate {
  /** 0 outside a run. */
  run: number;
  /** Names the run or the request. */
  key: string;
  situation: Pick<Situation, 'terms' | 'proposal' | 'ceiling'>;
  /** An operator's order is behind it. */
  isInstructed: boolean;
  /** An earlier attempt at this call began, and may have acted. */
  isRetry: boolean;
  /** As they are now. */
  settings: Settings;
}

const withheld = (what: string): Effect => ({
  outcome: 'withheld',
  detail: `Not done, because autonomy is observe: ${what}`,
});

const goalMoved = (way: string): DroverError =>
  new DroverError('refused', `The goal was ${way} after this run began. The next run has the new numbers.`);

export function checkCopy(ctx: Needs<'markets'>, offerId: OfferId, copy: number): void {
  if (copy === 1) return;
  const { capabilities, words } = ctx.markets.selling(offerId);
  if (capabilities.sells === 'stock') return;
  throw new DroverError('invalid', `An offer of ${words.title} is one machine. Leave out copy, or pick another offer.`);
}

async function wouldPass(ctx: Deps, offer: Offer, ceiling: number): Promise<boolean> {
  const snapshot = await fleetSnapshot(ctx);
  // Offers shape the expected rates, as they did for the ceiling.
  return projectedWith({ ...snapshot, offers: (await lastOffers(ctx, snapshot.config)) ?? [] }, [offer]) > ceiling;
}

async function launchFor(ctx: Deps, mandate: Mandate, order: LaunchOrder, reason: string): Promise<Effect> {
  const { offerId, copy, bidDph } = order;
  const { run, situation, settings } = mandate;
  checkCopy(ctx, offerId, copy);
  const key = `run:${mandate.key}:${launchName(offerId, copy)}`;
  const request = { offerId, bidDph, by: 'agent', reason, key } as const;
  const launched = (row: Instance): Effect => ({ outcome: 'done', detail: `Launched ${describeOffer(row)}` });
  // An attempt that launched and then crashed is reported as it was, whatever has changed since.
  const earlier = await instanceBy(ctx.db, 'launch_key', key);
  if (earlier !== null) return launched(earlier);

  if (lowersGoal(situation.terms, settings)) throw goalMoved('lowered');
  const autonomy = stricterAutonomy(situation.terms, settings);
  const ceiling = ceilingFor(order, situation, mandate.isInstructed);
  if (autonomy === 'auto' && ceiling === undefined) return launched(await launch(ctx, request));
  const offer = await checkLaunch(ctx, request);
  const what = describeOffer({ offer, bid_dph: bidDph });
  if (autonomy === 'observe') return withheld(`launch ${what}`);
  const is_out_of_bounds = autonomy === 'auto' && (await wouldPass(ctx, offer, ceiling ?? 0));
  if (autonomy === 'auto' && !is_out_of_bounds) return launched(await launch(ctx, request));
  const terms = { offer: toReleasedOffer(offer), ...(copy > 1 && { copy }), ...(bidDph && { bid_dph: bidDph }) };
  const description = `Launch ${what}`;
  return askApproval(ctx, {
    run,
    request: { tool: 'launch_instance', ...terms },
    description,
    reason,
    is_out_of_bounds,
  });
}

async function isOutOfBounds(ctx: Deps, { situation, isInstructed }: Mandate, change: Change): Promise<boolean> {
  if (change.tool !== 'unpark_instance') return false;
  const ceiling = ceilingFor(change, situation, isInstructed);
  return ceiling !== undefined && wouldPass(ctx, (await findInstance(ctx, change.uuid)).offer, ceiling);
}

async function changeFor(ctx: Deps, mandate: Mandate, change: Change, what: string, reason: string): Promise<Effect> {
  const { run, key, situation, settings } = mandate;
  const { tool } = change;
  const { verb, past } = changeVerbs[tool];
  const granted = stricterAutonomy(situation.terms, settings);
  const is_out_of_bounds = granted === 'auto' && (await isOutOfBounds(ctx, mandate, change));
  const autonomy = tool === 'propose_settings' || is_out_of_bounds ? 'approve' : granted;
  const done: Effect = { outcome: 'done', detail: `${past} ${what}` };
  const isStop = tool === 'stop_instance' || tool === 'park_instance';
  const isOutdated = isStop
    ? lowersGoal(settings, situation.terms)
    : tool === 'unpark_instance' && lowersGoal(situation.terms, settings);
  try {
    await (autonomy === 'auto' && !isOutdated ? makeChange(ctx, change, reason, key) : checkChange(ctx, change));
  } catch (error) {
    if (error instanceof AlreadyDone && mandate.isRetry) return done;
    throw error;
  }
  if (isOutdated) throw goalMoved(isStop ? 'raised' : 'lowered');
  if (autonomy === 'auto') return done;
  if (autonomy === 'observe') return withheld(`${verb.toLowerCase()} ${what}`);
  return askApproval(ctx, { run, request: change, description: `${verb} ${what}`, reason, is_out_of_bounds });
}

/** The real fleet, within `autonomy`. Launches and stops go through the guard like anybody's. */
export function liveWorld(ctx: Deps, mandate: Mandate): World {
  const { run, settings, isInstructed, isRetry } = mandate;
  return {
    ...liveReaders(ctx),
    noteShown: (offers) => noteShownOffers(ctx, offers),
    launch: (order, reason) => launchFor(ctx, mandate, order, reason).catch(asRefusal),
    change: (change, what, reason) => changeFor(ctx, mandate, change, what, reason),
    async alert(message, severity) {
      const key = `agent:${createHash('sha256').update(message).digest('hex').slice(0, 12)}`;
      const text = `${toolUserTitle(ctx.actor)} says: ${message} (Answer with: drover agent say "…")`;
      await raiseAlert(ctx, { key, severity, message: text, expiresInMs: dayMs });
      await audit(ctx, 'alert', 'fleet', { reason: message });
      return { outcome: 'done', detail: `Alerted the operator: ${message}` };
    },
    async note(text, hours) {
      await addNote(ctx, { text, run, seconds: hours === null ? settings.note_lifetime : hours * 3600 });
      return { outcome: 'done', detail: notedPrefix + text };
    },
    async removeNote(id) {
      try {
        checkRemoval(await recall(ctx), id, isInstructed);
        await removeNote(ctx, id);
      } catch (error) {
        if (!(isRetry && error instanceof DroverError && error.kind === 'not_found')) throw error;
      }
      return { outcome: 'done', detail: `Removed note ${id}` };
    },
  };
}
