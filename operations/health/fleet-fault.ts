import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { saveVitals } from '../../adapters/postgres/vitals.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import type { Examined, FleetHealth } from '../../domain/health/symptoms.js';
import { graceAfterOutageMs } from '../../domain/instance/deadline.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';
import { transact } from '../transaction.js';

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

/** Opens, keeps up or ends a fault of the whole fleet, and answers how health may kill now. */
export async function followFleetFault(ctx: Context, health: FleetHealth, settings: Settings): Promise<KillRule> {
  let fault = await faultFact.read(ctx.db);
  if (fault?.ended_at !== null && health.epidemic?.ill.some(({ symptoms }) => symptoms[0]?.fatal)) {
    fault = await openFault(ctx, health.epidemic);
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
  if (health.epidemic === null && members.filter(({ symptoms }) => symptoms.length > 0).length * 2 <= members.length) {
    await endFault(ctx, fault, health.examined);
    return 'none';
  }
  const untilMs = Date.parse(fault.since) + settings.fleet_fault_grace * 1000;
  const message = `${fault.summary} Nothing is killed for it until ${toIso(untilMs)}. Check the node API's address, the queue and the logs, and to wait longer run: drover pause`;
  await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
  return ctx.clock.nowMs() < untilMs ? 'none' : 'blameless';
}

async function openFault(ctx: Context, { ill, of }: NonNullable<FleetHealth['epidemic']>): Promise<FleetFault> {
  const example = `${ill[0]?.instance.label}: ${ill[0]?.symptoms[0]?.text}`;
  const summary = `${ill.length} of ${of} machines are failing at once (${example}), so the fault is probably not the hosts'.`;
  const members = ill.map(({ instance }) => instance.uuid);
  const fault = { since: ctx.clock.now(), ended_at: null, members, summary };
  await transact(ctx, async (tx) => {
    await faultFact.write(tx.db, fault);
    await tx.notify(fleetNotice(`${summary} Replacing them will not help`));
  });
  return fault;
}

async function endFault(ctx: Context, fault: FleetFault, examined: readonly Examined[]): Promise<void> {
  await transact(ctx, async (tx) => {
    await faultFact.write(tx.db, { ...fault, ended_at: ctx.clock.now() });
    // What a machine did during the fault says nothing about it.
    for (const { instance } of examined) await saveVitals(tx.db, instance.uuid, { work: [], crashing_since: null });
    await tx.notify(fleetNotice('Most of the fleet is no longer failing'));
  });
  await resolveAlert(ctx, alertKey);
}
