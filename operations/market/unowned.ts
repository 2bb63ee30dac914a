import { marketFact } from '../../adapters/postgres/facts.js';
import { type InstanceRow, instanceBy, instanceOfMachine, lockInstance } from '../../adapters/postgres/instances.js';
import { openLedgerEntry } from '../../adapters/postgres/ledger.js';
import { forEachDespiteFailures } from '../../domain/errors.js';
import { formatDph, plural } from '../../domain/format.js';
import { isUuid, parseMarketLabel } from '../../domain/market/label.js';
import type { Machine, Provider } from '../../domain/market/provider.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { recordMachine } from '../instance/rental-record.js';
import { revise } from '../instance/transition.js';
import { transact } from '../transaction.js';

type Deps = Needs<'fleet' | 'installation' | 'markets' | 'webhook'>;

const alertKey = 'unknown_machines';
/** One of the machines that the open alert is about. */
const sampleMachine = marketFact<string>('unknown_machine');

/**
 * Deals with listed machines that no billing instance has. One that an instance here rented gets an owner again. One
 * under this fleet's name that the database does not know is reported. Any other is not ours, and is never touched.
 */
export async function accountForUnowned(ctx: Deps, market: Provider, machines: readonly Machine[]): Promise<void> {
  const unknown: Machine[] = [];
  const returned: [InstanceRow, string][] = [];
  for (const machine of machines) {
    const owner = parseMarketLabel(machine.label);
    if (owner?.fleet !== ctx.fleet) continue;
    const isThisInstallation = owner.installation === ctx.installation && isUuid(owner.uuid);
    const known = await instanceOfMachine(ctx.db, market.name, machine.id);
    if (known !== null) returned.push([known, machine.id]);
    else if (isThisInstallation && (await instanceBy(ctx.db, 'uuid', owner.uuid)) !== null) {
      await recordMachine(ctx, owner.uuid, machine.id);
    } else unknown.push(machine);
  }
  const lookUps = returned.map(
    ([row, id]) =>
      () =>
        reopenIfPresent(ctx, market, row, id),
  );
  await forEachDespiteFailures([() => reportUnknown(ctx, market, unknown), ...lookUps], (lookUp) => lookUp());
}

/** The listing may be older than the destruction, so only a look-up shows that the machine is back. */
async function reopenIfPresent(ctx: Deps, market: Provider, row: InstanceRow, id: string): Promise<void> {
  if (row.destroyed_at === null || (await market.lookUp(id)) === null) return;
  await transact(ctx, async (tx) => {
    const locked = await lockInstance(tx.db, row.uuid);
    if (locked.destroyed_at === null) return locked;
    await openLedgerEntry(tx.db, locked, locked.destroyed_at);
    return revise(
      tx,
      locked,
      { destroyed_at: null },
      `${market.words.title} shows the machine again, so it is destroyed again`,
    );
  });
}

/** A listing can be wrongly empty, so only a look-up ends the alert. */
async function isSampleStillUnknown(ctx: Deps, market: Provider): Promise<boolean> {
  const id = await sampleMachine(market.name).read(ctx.db);
  if (id === null || (await instanceOfMachine(ctx.db, market.name, id)) !== null) return false;
  return parseMarketLabel((await market.lookUp(id))?.label ?? null)?.fleet === ctx.fleet;
}

async function reportUnknown(ctx: Deps, market: Provider, machines: readonly Machine[]): Promise<void> {
  const [first] = machines;
  if (first === undefined && (await isSampleStillUnknown(ctx, market))) return;
  if ((first?.id ?? null) !== (await sampleMachine(market.name).read(ctx.db)))
    await sampleMachine(market.name).write(ctx.db, first?.id ?? null);
  if (first === undefined) {
    await resolveAlert(ctx, alertKey);
    return;
  }
  const dph = machines.reduce((sum, machine) => sum + (machine.dph ?? 0), 0);
  const labels = machines.slice(0, 20).map((machine) => machine.name);
  const message =
    `${market.words.title} has ${plural(machines.length, 'machine')} under this fleet's name that this database does not know, at ` +
    `${formatDph(dph)}: ${labels.join(', ')}${machines.length > labels.length ? ', …' : ''}. They are left alone, ` +
    'since another drover may own them. If none does, take them over with: drover adopt';
  await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
}
