import type { Db } from '../../adapters/postgres/database.js';
import { fact, nodeUrlFact } from '../../adapters/postgres/facts.js';
import { lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, markBlameless } from '../../adapters/postgres/instances.js';
import { removePauses, savePause, storedPauses } from '../../adapters/postgres/pauses.js';
import { saveVitals } from '../../adapters/postgres/vitals.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import type { Group } from '../../domain/health/fleet-fault.js';
import { covers, type Examined, type Fault, type FleetHealth } from '../../domain/health/fleet-health.js';
import { graceAfterOutageMs } from '../../domain/instance/deadline.js';
import { marketTitle } from '../../domain/market/markets.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import { audit } from '../audit/record.js';
import { isPanicking } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import type { Transaction } from '../transaction.js';
import { transact } from '../transaction.js';
import { type Outcome, outcomeFor } from './outcome.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

// The response to a fault of the whole fleet: the operator is told, no host is blamed, and launches pause.
// Machines that still exist are kept for `fleet_fault_grace`.

/** The last time that most of the fleet failed at once. */
interface FleetFault {
  since: string;
  ended_at: string | null;
  members: string[];
  market?: string | undefined;
  summary: string;
  /** Absent in a fault that release 0.1.0 opened, which paused nothing. */
  has_paused?: true;
}

const faultFact = fact<FleetFault>('fleet_fault');
const alertKey = 'health:fleet';

export async function openFleetFault(db: Db): Promise<FleetFault | null> {
  const fault = await faultFact.read(db);
  return fault?.ended_at === null ? fault : null;
}

/** `blameless`: the fault has outlasted `fleet_fault_grace`, so machines go, but their hosts are not shunned. */
export type KillRule = 'none' | 'blameless' | 'usual';

/** A boot that has stopped cannot be saved by waiting. */
const hasLasted = ({ instance, symptoms }: Examined): boolean =>
  instance.state !== 'loading' && symptoms.some((symptom) => symptom.hasLasted);

/**
 * Opens, keeps up or ends a fault of the whole fleet, and answers how health may kill now on each market. Without `hasListened`
 * drover has just been away itself, and cannot tell that the fleet has recovered.
 */
export async function followFleetFault(
  ctx: Deps,
  health: FleetHealth,
  settings: Settings,
  hasListened: boolean,
): Promise<(market: string) => KillRule> {
  const rule = await follow(ctx, health, settings, hasListened);
  const fault = await faultFact.read(ctx.db);
  return (market) => (covers(fault, market) ? rule : 'usual');
}

async function follow(ctx: Deps, health: FleetHealth, settings: Settings, hasListened: boolean): Promise<KillRule> {
  let fault = await faultFact.read(ctx.db);
  // One that has spread beyond its market begins anew.
  const hasSpread = fault?.market !== undefined && health.fault !== null && health.fault.market !== fault.market;
  if ((fault?.ended_at !== null || hasSpread) && health.fault?.failing.some(hasLasted) && !(await isPanicking(ctx))) {
    fault = await openFault(ctx, fault?.ended_at === null ? { ...health.fault, market: undefined } : health.fault);
  }
  if (fault === null) return 'usual';
  if (fault.ended_at !== null) {
    // Machines come back one by one, and the last must not be killed because the others were quicker.
    return ctx.clock.nowMs() < Date.parse(fault.ended_at) + graceAfterOutageMs(settings.heartbeat_timeout)
      ? 'none'
      : 'usual';
  }
  if (fault.has_paused === undefined) fault = await pauseFor(ctx, fault, fault.summary.replace(/, so .*/, ''));
  // The members are judged too, or a fleet that shrank below three would seem to have recovered.
  const members = health.examined.filter(({ instance }) => fault.members.includes(instance.uuid));
  const isStillFailing = members.filter(({ symptoms }) => symptoms.length > 0).length * 2 > members.length;
  if (hasListened && health.fault === null && !isStillFailing) {
    const outcome = await outcomeFor(ctx, fault.members);
    if (outcome.kind !== 'pending') await endFault(ctx, fault, health.examined, outcome);
    return 'none';
  }
  const joined = (health.fault?.failing ?? [])
    .map(({ instance }) => instance.uuid)
    .filter((uuid) => !fault.members.includes(uuid));
  if (joined.length > 0) await faultFact.write(ctx.db, { ...fault, members: [...fault.members, ...joined] });
  const untilMs = Date.parse(fault.since) + settings.fleet_fault_grace * 1000;
  const isInGrace = ctx.clock.nowMs() < untilMs;
  const isPaused = (await storedPauses(ctx.db, ctx.clock.now())).some(({ kind }) => kind === 'fleet_fault');
  const message = [
    fault.summary,
    isPaused ? `Nothing is launched${fault.market === undefined ? '' : ' there'}.` : 'Launches have been resumed.',
    isInGrace ? `Nothing is killed for it until ${toIso(untilMs)}.` : 'Machines that go on failing are now killed.',
    `${whereToLook(members)}, and to wait longer run: drover pause`,
  ].join(' ');
  await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
  return isInGrace ? 'none' : 'blameless';
}

function whereToLook(members: readonly Examined[]): string {
  const working = members.find(({ symptoms: [worst] }) => worst && worst.kind !== 'silent' && worst.kind !== 'down');
  return working === undefined
    ? "Check the node API's address and the market"
    : `Check the queue and "drover logs ${working.instance.label}"`;
}

async function likelyCause(db: Db, failing: readonly Examined[]): Promise<string> {
  const allShow = (kind: string): boolean =>
    failing.every(({ symptoms }) => symptoms.some((each) => each.kind === kind));
  if (allShow('failing')) return "the fault is probably the work's or the image's, and no host is blamed";
  const probe = allShow('silent') ? await nodeUrlFact.read(db) : null;
  return probe?.failing && probe.probe !== 'useless'
    ? `the fault is probably the node URL's, which drover cannot reach either (${probe.failing.cause})`
    : "the fault is probably not the hosts'";
}

async function openFault(ctx: Deps, { failing, size, market }: Fault): Promise<FleetFault> {
  const example = `${failing[0]?.instance.label}: ${failing[0]?.symptoms[0]?.text}`;
  const reason = `${failing.length} of ${size} machines${market === undefined ? '' : ` on ${marketTitle(market)}`} are failing at once (${example})`;
  const summary = `${reason}, so ${await likelyCause(ctx.db, failing)}.`;
  const members = failing.map(({ instance }) => instance.uuid);
  return pauseFor(ctx, { since: ctx.clock.now(), ended_at: null, members, market, summary }, reason);
}

async function pauseFor(ctx: Deps, found: FleetFault, reason: string): Promise<FleetFault> {
  const fault = { ...found, has_paused: true } as const;
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    await faultFact.write(tx.db, fault);
    await removePauses(tx.db, 'fleet_fault');
    await savePause(tx.db, {
      kind: 'fleet_fault',
      market: fault.market,
      reason: tx.redact(reason),
      since: fault.since,
      until: null,
    });
    await tx.notify(fleetNotice(`${fault.summary} Replacing them will not help, so launches are paused`));
  });
  return fault;
}

async function endFault(ctx: Deps, fault: FleetFault, examined: readonly Examined[], outcome: Outcome): Promise<void> {
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    await faultFact.write(tx.db, { ...fault, ended_at: ctx.clock.now() });
    await removePauses(tx.db, 'fleet_fault');
    // What a machine did during the fault says nothing about it.
    for (const { instance } of examined.filter((each) => covers(fault, each.instance.market)))
      await saveVitals(tx.db, instance.uuid, { work: [], attempts: null, crashing_since: null, gpu_loss: null });
    if (outcome.kind === 'lost') {
      await endAlert(ctx, alertKey, outcome.text, tx.db);
      await tx.notify(fleetNotice(`The fleet did not recover: ${outcome.text}`));
    } else {
      await resolveAlert(ctx, alertKey, tx.db);
      await tx.notify(fleetNotice('Most of the fleet is no longer failing'));
    }
  });
}

/** Somebody may have destroyed the fleet on purpose, and it must not be bought again behind their back. */
export async function respondToMassLoss(
  tx: Transaction,
  market: Provider,
  { failing, size }: Group<InstanceRow>,
): Promise<void> {
  await markBlameless(
    tx.db,
    failing.map((row) => row.uuid),
  );
  const reason = `${failing.length} of ${size} machines vanished from ${market.words.title} at once`;
  await savePause(tx.db, { kind: 'mass_loss', market: market.name, reason, since: tx.clock.now(), until: null });
  await audit(tx, 'pause', 'fleet', { reason });
}
