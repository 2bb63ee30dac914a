import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { type InstanceRow, markBlameless } from '../../adapters/postgres/instances.js';
import { savePause } from '../../adapters/postgres/pauses.js';
import { saveVitals } from '../../adapters/postgres/vitals.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import type { Group } from '../../domain/health/fleet-fault.js';
import type { Examined, FleetHealth } from '../../domain/health/symptoms.js';
import { graceAfterOutageMs } from '../../domain/instance/deadline.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import type { Transaction } from '../transaction.js';
import { transact } from '../transaction.js';

type Deps = Needs<'fleet' | 'webhook'>;

// The response to a fault of the whole fleet: the operator is told, no host is blamed, and the fleet is not bought
// again in a hurry. Machines that still exist are kept for `fleet_fault_grace`. If they are gone, launches pause.

/** The last time that most of the fleet failed at once. */
interface FleetFault {
  since: string;
  ended_at: string | null;
  members: string[];
  summary: string;
}

const faultFact = fact<FleetFault>('fleet_fault');
const alertKey = 'health:fleet';

export async function fleetFaultSince(db: Db): Promise<string | null> {
  const fault = await faultFact.read(db);
  return fault?.ended_at === null ? fault.since : null;
}

/** `blameless`: the fault has outlasted `fleet_fault_grace`, so machines go, but their hosts are not shunned. */
export type KillRule = 'none' | 'blameless' | 'usual';

/** A boot that has stopped cannot be saved by waiting. */
const wouldBeKilled = ({ instance, symptoms }: Examined): boolean =>
  instance.state !== 'loading' && symptoms[0]?.fatal === true;

/**
 * Opens, keeps up or ends a fault of the whole fleet, and answers how health may kill now. Without `hasListened`
 * drover has just been away itself, and cannot tell that the fleet has recovered.
 */
export async function followFleetFault(
  ctx: Deps,
  health: FleetHealth,
  settings: Settings,
  hasListened: boolean,
): Promise<KillRule> {
  let fault = await faultFact.read(ctx.db);
  if (fault?.ended_at !== null && health.fault?.failing.some(wouldBeKilled)) {
    fault = await openFault(ctx, health.fault);
  }
  if (fault === null) return 'usual';
  if (fault.ended_at !== null) {
    await resolveAlert(ctx, alertKey);
    // Machines come back one by one, and the last must not be killed because the others were quicker.
    return ctx.clock.nowMs() < Date.parse(fault.ended_at) + graceAfterOutageMs(settings.heartbeat_timeout)
      ? 'none'
      : 'usual';
  }
  // The members are judged too, or a fleet that shrank below three would seem to have recovered.
  const members = health.examined.filter(({ instance }) => fault.members.includes(instance.uuid));
  const isStillFailing = members.filter(({ symptoms }) => symptoms.length > 0).length * 2 > members.length;
  if (hasListened && health.fault === null && !isStillFailing) {
    await endFault(ctx, fault, health.examined);
    return 'none';
  }
  const untilMs = Date.parse(fault.since) + settings.fleet_fault_grace * 1000;
  const message = `${fault.summary} Nothing is killed for it until ${toIso(untilMs)}. Check the node API's address, the market, the queue and the logs, and to wait longer run: drover pause`;
  await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
  return ctx.clock.nowMs() < untilMs ? 'none' : 'blameless';
}

async function openFault(ctx: Deps, { failing, size }: Group<Examined>): Promise<FleetFault> {
  const example = `${failing[0]?.instance.label}: ${failing[0]?.symptoms[0]?.text}`;
  const summary = `${failing.length} of ${size} machines are failing at once (${example}), so the fault is probably not the hosts'.`;
  const members = failing.map(({ instance }) => instance.uuid);
  const fault = { since: ctx.clock.now(), ended_at: null, members, summary };
  await transact(ctx, async (tx) => {
    await faultFact.write(tx.db, fault);
    await tx.notify(fleetNotice(`${summary} Replacing them will not help`));
  });
  return fault;
}

async function endFault(ctx: Deps, fault: FleetFault, examined: readonly Examined[]): Promise<void> {
  await transact(ctx, async (tx) => {
    await faultFact.write(tx.db, { ...fault, ended_at: ctx.clock.now() });
    // What a machine did during the fault says nothing about it.
    for (const { instance } of examined)
      await saveVitals(tx.db, instance.uuid, { work: [], crashing_since: null, gpu_loss: null });
    await tx.notify(fleetNotice('Most of the fleet is no longer failing'));
  });
  await resolveAlert(ctx, alertKey);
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
  await savePause(tx.db, { kind: 'mass_loss', reason, since: tx.clock.now(), until: null });
  await audit(tx, 'pause', 'fleet', { reason });
}
