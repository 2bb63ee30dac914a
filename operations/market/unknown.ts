import { listingFact, unknownMachinesFact } from '../../adapters/postgres/facts.js';
import { lockFleet, updateFleet } from '../../adapters/postgres/fleet.js';
import { billingInstances, instanceOfMachine, lockInstance } from '../../adapters/postgres/instances.js';
import { removePauses, savePause, storedPauses } from '../../adapters/postgres/pauses.js';
import { highestLostRunnerId, reserveRunnerIds } from '../../adapters/postgres/runner-ids.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { formatDph, plural } from '../../domain/format.js';
import { rentalPhase } from '../../domain/instance/report.js';
import type { Unadopted } from '../../domain/planner/snapshot.js';
import type { UnknownMachine } from '../../domain/takeover/lost.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { closeUnrented } from '../instance/rental-record.js';
import { type Transaction, transact } from '../transaction.js';

type Deps = Needs<'fleet' | 'markets' | 'webhook'>;

// Machines under this fleet's name that no instance has are reported and never touched, since a second copy of the
// database may own them. Those of this installation also count toward the limits, and hold every launch back.

const alertKey = 'unknown_machines';

const dphOf = (machines: readonly { dph: number | null }[]): number =>
  machines.reduce((sum, { dph }) => sum + (dph ?? 0), 0);

/** Instances that are probably gone are still counted, so only what goes beyond them is added. Otherwise both would be shed for. */
async function usageBeyondInstances(
  ctx: Deps,
  tx: Transaction,
  ours: readonly UnknownMachine[],
  justUnseen: readonly string[],
): Promise<Unadopted> {
  const unseen = new Set(justUnseen);
  for (const { name } of ours.length === 0 ? [] : ctx.markets.all) {
    for (const uuid of (await listingFact(name).read(tx.db))?.unseen ?? []) unseen.add(uuid);
  }
  const rows = unseen.size === 0 ? [] : await billingInstances(tx.db);
  const gone = rows.filter((row) => unseen.has(row.uuid) && row.state !== 'killed').map((row) => row.offer);
  return { dph: Math.max(0, dphOf(ours) - dphOf(gone)), instances: Math.max(0, ours.length - gone.length) };
}

/** Whatever was decided without knowing of these machines is taken back, and their runner ids are never given out. */
async function beginWaiting(tx: Transaction, reason: string): Promise<void> {
  await reserveRunnerIds(tx.db, await highestLostRunnerId(tx.db));
  // The limits may be as old as the backup, so the operator gets `scale_down_delay` to raise them.
  await updateFleet(tx.db, { limit_lowered_at: tx.clock.now() });
  for (const { uuid } of (await billingInstances(tx.db)).filter((row) => rentalPhase(row) === 'unsent')) {
    await closeUnrented(tx, await lockInstance(tx.db, uuid), 'stopped', `it was not rented, because ${reason}`);
  }
  await tx.notify(fleetNotice(`Launches wait, because ${reason}`));
}

async function holdLaunches(tx: Transaction, ours: readonly UnknownMachine[]): Promise<void> {
  const now = tx.clock.now();
  const before = (await storedPauses(tx.db, now)).find(({ kind }) => kind === 'unadopted');
  if (ours.length === 0) {
    await removePauses(tx.db, 'unadopted');
    if (before !== undefined) await tx.notify(fleetNotice('Every machine of this installation is adopted or gone'));
    return;
  }
  const reason = `${plural(ours.length, 'machine')} of this installation, at ${formatDph(dphOf(ours))}, must be adopted or destroyed first`;
  await savePause(tx.db, { kind: 'unadopted', reason, since: before?.since ?? now, until: null });
  if (before === undefined) await beginWaiting(tx, reason);
}

function describe(ctx: Deps, machines: readonly UnknownMachine[]): string {
  const titles = [...new Set(machines.map(({ market }) => ctx.markets.named(market).words.title))];
  const names = machines.slice(0, 20).map(({ name }) => name);
  const ours = machines.filter(({ isOurs }) => isOurs).length;
  const advice =
    ours === 0
      ? 'They are left alone, since another drover may own them. If none does, take them over with: drover adopt'
      : `This installation rented ${ours === machines.length ? 'them' : `${ours} of them`}, probably after the backup that was restored. Launches wait until those are adopted or gone. They count toward the limits, which are now the backup's: raise any that is too low, or other machines are shed after scale_down_delay. Take them over with: drover adopt`;
  return (
    `${titles.join(' and ')} has ${plural(machines.length, 'machine')} under this fleet's name that this database does not know, at ` +
    `${formatDph(dphOf(machines))}: ${names.join(', ')}${machines.length > names.length ? ', …' : ''}. ${advice}`
  );
}

/** For the transaction that adopts them, so that no machine is counted twice before the next revision. */
export async function uncountUnknown(tx: Transaction): Promise<void> {
  const unknown = await unknownMachinesFact.read(tx.db);
  if (unknown !== null) await unknownMachinesFact.write(tx.db, { ...unknown, unadopted: { dph: 0, instances: 0 } });
}

/** Adds the machines that a listing shows, drops those that `gone` names or that have an instance, and says what is left. */
export async function reviseUnknown(
  ctx: Deps,
  change: { listed?: readonly UnknownMachine[]; gone?: readonly UnknownMachine[]; unseen?: readonly string[] },
): Promise<UnknownMachine[]> {
  const { listed = [], gone = [], unseen = [] } = change;
  const keyOf = ({ market, id }: UnknownMachine): string => `${market} ${id}`;
  const isQuiet = listed.length === 0 && (await unknownMachinesFact.read(ctx.db)) === null;
  const machines: UnknownMachine[] = [];
  if (!isQuiet) {
    await transact(ctx, async (tx) => {
      await lockFleet(tx.db);
      const before = (await unknownMachinesFact.read(tx.db))?.machines ?? [];
      const candidates = new Map([...before, ...listed].map((each) => [keyOf(each), each]));
      for (const each of gone) candidates.delete(keyOf(each));
      for (const each of candidates.values()) {
        if ((await instanceOfMachine(tx.db, each.market, each.id)) === null) machines.push(each);
      }
      const ours = machines.filter(({ isOurs }) => isOurs);
      const unadopted = await usageBeyondInstances(ctx, tx, ours, unseen);
      await unknownMachinesFact.write(tx.db, machines.length === 0 ? null : { machines, unadopted });
      await holdLaunches(tx, ours);
    });
  }
  if (machines.length > 0)
    await raiseAlert(ctx, { key: alertKey, severity: 'critical', message: describe(ctx, machines) });
  else if (gone.length === 0) await resolveAlert(ctx, alertKey);
  else await endAlert(ctx, alertKey, `Gone without being adopted: ${gone.map(({ name }) => name).join(', ')}`);
  return machines;
}
