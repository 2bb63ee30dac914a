import { createHash } from 'node:crypto';
import type { OpenRun } from '../../adapters/postgres/agent/runs.js';
import { instanceBy } from '../../adapters/postgres/instances.js';
import { describeMachine, describeOffer, launchName, machineVerbs } from '../../domain/agent/proposal.js';
import { lowersGoal, stricterAutonomy } from '../../domain/agent/terms.js';
import type { MachineTool } from '../../domain/agent/views.js';
import { DroverError } from '../../domain/errors.js';
import type { Instance } from '../../domain/instance/instance.js';
import type { OfferId } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { dayMs } from '../../domain/time.js';
import { toReleasedOffer } from '../../domain/views/released.js';
import { raiseAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { checkHealth } from '../health/check.js';
import { checkLaunch, launch } from '../instance/launch.js';
import { hostRecords } from '../market/hosts.js';
import { noteShownOffers } from '../market/quotes.js';
import { fleetSnapshot, takeSnapshot } from '../planner/snapshot.js';
import { askApproval } from './approvals.js';
import { asRefusal } from './as-refusal.js';
import { changeMachine, checkChange } from './machine-tools.js';
import { addNote } from './notes.js';
import type { Effect, LaunchOrder, World } from './tools/tool.js';

type Deps = Needs<'dataDir' | 'instanceWorkflows' | 'fleet' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

interface Call {
  ctx: Deps;
  open: OpenRun;
  settings: Settings;
  /** An earlier attempt at this call began, and may have acted. */
  isRetry: boolean;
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

async function launchFor(
  { ctx, open, settings }: Call,
  { offerId, copy, bidDph }: LaunchOrder,
  reason: string,
): Promise<Effect> {
  checkCopy(ctx, offerId, copy);
  const request = {
    offerId,
    bidDph,
    by: 'agent',
    reason,
    key: `run:${open.key}:${launchName(offerId, copy)}`,
  } as const;
  const launched = (row: Instance): Effect => ({
    outcome: 'done',
    detail: `Launched ${describeOffer(row)}`,
  });
  // An attempt that launched and then crashed is reported as it was, whatever has changed since.
  const earlier = await instanceBy(ctx.db, 'launch_key', request.key);
  if (earlier !== null) return launched(earlier);

  const { terms } = open.work.situation;
  if (lowersGoal(terms, settings)) throw goalMoved('lowered');
  const autonomy = stricterAutonomy(terms, settings);
  if (autonomy === 'auto') return launched(await launch(ctx, request));
  const offer = await checkLaunch(ctx, request);
  const what = describeOffer({ offer, bid_dph: bidDph });
  if (autonomy === 'observe') return withheld(`launch ${what}`);
  return askApproval(
    ctx,
    open.run,
    {
      tool: 'launch_instance',
      offer: toReleasedOffer(offer),
      ...(copy > 1 && { copy }),
      ...(bidDph && { bid_dph: bidDph }),
    },
    `Launch ${what}`,
    reason,
  );
}

async function changeFor(call: Call, tool: MachineTool, instance: Instance, reason: string): Promise<Effect> {
  const { ctx, open, settings, isRetry } = call;
  const { uuid, label, state } = instance;
  const { verb, past, isDone } = machineVerbs[tool];
  const what = describeMachine(instance);
  const done: Effect = { outcome: 'done', detail: `${past} ${what}` };
  if (isDone(instance) && isRetry) return done;
  if (isDone(instance)) throw new DroverError('refused', `${label} is ${state} already.`);

  const { terms } = open.work.situation;
  const adds = tool === 'unpark_instance';
  if (adds ? lowersGoal(terms, settings) : lowersGoal(settings, terms)) throw goalMoved(adds ? 'lowered' : 'raised');
  const autonomy = stricterAutonomy(terms, settings);
  await (autonomy === 'auto' ? changeMachine(ctx, tool, uuid, reason) : checkChange(ctx, tool, uuid));
  if (autonomy === 'auto') return done;
  if (autonomy === 'observe') return withheld(`${verb.toLowerCase()} ${what}`);
  return askApproval(ctx, open.run, { tool, uuid, label }, `${verb} ${what}`, reason);
}

/** What the tools read. A dry run reads the same. */
export function liveReaders(ctx: Deps): Pick<World, 'look' | 'hosts' | 'health'> {
  return {
    async look(withOffers) {
      const snapshot = await (withOffers ? takeSnapshot(ctx) : fleetSnapshot(ctx));
      return { snapshot, settings: snapshot.config };
    },
    hosts: () => hostRecords(ctx),
    health: (instance) => checkHealth(ctx, instance.uuid),
  };
}

/** The real fleet, within `autonomy`. Launches and stops go through the guard like anybody's. */
export function liveWorld(call: Call): World {
  const { ctx, open, settings } = call;
  return {
    ...liveReaders(ctx),
    noteShown: (offers) => noteShownOffers(ctx, offers),
    launch: (order, reason) => launchFor(call, order, reason).catch(asRefusal),
    change: (tool, instance, reason) => changeFor(call, tool, instance, reason),
    async alert(message, severity) {
      const key = `agent:${createHash('sha256').update(message).digest('hex').slice(0, 12)}`;
      const text = `The agent says: ${message} (Answer with: drover agent say "…")`;
      await raiseAlert(ctx, { key, severity, message: text, expiresInMs: dayMs });
      return { outcome: 'done', detail: `Alerted the operator: ${message}` };
    },
    async note(text, hours) {
      await addNote(ctx, { text, run: open.run, seconds: hours === null ? settings.note_lifetime : hours * 3600 });
      return { outcome: 'done', detail: `Noted: ${text}` };
    },
  };
}
