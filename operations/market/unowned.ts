import { fact } from '../../adapters/postgres/facts.js';
import { type InstanceRow, instanceBy, lockInstance } from '../../adapters/postgres/instances.js';
import { openLedgerEntry } from '../../adapters/postgres/ledger.js';
import { formatDph, plural } from '../../domain/format.js';
import { isUuid, parseMarketLabel } from '../../domain/market/label.js';
import type { Machine } from '../../domain/market/provider.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';
import { recordMachine } from '../instance/rental-record.js';
import { revise } from '../instance/transition.js';
import { transact } from '../transaction.js';

const alertKey = 'unknown_machines';
/** One of the machines that the open alert is about. */
const sampleMachine = fact<number>('unknown_machine');

/**
 * Deals with listed machines that no billing instance has. One that an instance here rented gets an owner again. One
 * under this fleet's name that the database does not know is reported. Any other is not ours, and is never touched.
 */
export async function accountForUnowned(ctx: Context, machines: readonly Machine[]): Promise<void> {
  const unknown: Machine[] = [];
  for (const machine of machines) {
    const owner = parseMarketLabel(machine.label);
    if (owner?.fleet !== ctx.fleet) continue;
    const isThisInstallation = owner.installation === ctx.installation && isUuid(owner.uuid);
    const known = await instanceBy(ctx.db, 'vast_id', machine.vastId);
    if (known !== null) await reopenIfPresent(ctx, known, machine.vastId);
    else if (isThisInstallation && (await instanceBy(ctx.db, 'uuid', owner.uuid)) !== null) {
      await recordMachine(ctx, owner.uuid, machine.vastId);
    } else unknown.push(machine);
  }
  await reportUnknown(ctx, unknown);
}

/** The listing may be older than the destruction, so only a look-up shows that the machine is back. */
async function reopenIfPresent(ctx: Context, row: InstanceRow, vastId: number): Promise<void> {
  if (row.destroyed_at === null || (await ctx.market.lookUp(vastId)) === null) return;
  await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, row.uuid);
    if (locked.destroyed_at === null) return locked;
    await openLedgerEntry(tx.db, locked, vastId, locked.destroyed_at);
    return revise(tx, locked, { destroyed_at: null }, 'Vast shows the machine again, so it is destroyed again');
  });
}

/** A listing can be wrongly empty, so only a look-up ends the alert. */
async function isSampleStillUnknown(ctx: Context): Promise<boolean> {
  const vastId = await sampleMachine.read(ctx.db);
  if (vastId === null || (await instanceBy(ctx.db, 'vast_id', vastId)) !== null) return false;
  return parseMarketLabel((await ctx.market.lookUp(vastId))?.label ?? null)?.fleet === ctx.fleet;
}

async function reportUnknown(ctx: Context, machines: readonly Machine[]): Promise<void> {
  const [first] = machines;
  if (first === undefined && (await isSampleStillUnknown(ctx))) return;
  if ((first?.vastId ?? null) !== (await sampleMachine.read(ctx.db)))
    await sampleMachine.write(ctx.db, first?.vastId ?? null);
  if (first === undefined) {
    await resolveAlert(ctx, alertKey);
    return;
  }
  const dph = machines.reduce((sum, machine) => sum + (machine.dph ?? 0), 0);
  const labels = machines.slice(0, 20).map((machine) => `C.${machine.vastId}`);
  const message =
    `Vast has ${plural(machines.length, 'machine')} under this fleet's name that this database does not know, at ` +
    `${formatDph(dph)}: ${labels.join(', ')}${machines.length > labels.length ? ', …' : ''}. They are left alone, ` +
    'since another drover may own them. If none does, take them over with: drover adopt';
  await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
}
