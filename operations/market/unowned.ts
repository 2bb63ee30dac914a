import { type InstanceRow, instanceBy, instanceOfMachine, lockInstance } from '../../adapters/postgres/instances.js';
import { openLedgerEntry } from '../../adapters/postgres/ledger.js';
import { forEachDespiteFailures } from '../../domain/errors.js';
import { isUuid, parseMarketLabel } from '../../domain/market/label.js';
import type { Machine, Provider } from '../../domain/market/provider.js';
import type { UnknownMachine } from '../../domain/takeover/lost.js';
import type { Needs } from '../context.js';
import { recordMachine } from '../instance/rental-record.js';
import { revise } from '../instance/transition.js';
import { transact } from '../transaction.js';
import { reviseUnknown } from './unknown.js';

type Deps = Needs<'fleet' | 'installation' | 'markets' | 'webhook'>;

/** Look-ups are slow, so a pass makes only so many for unknown machines. */
const lookUpsPerPass = 15;

export interface Unowned {
  /** Under this fleet's name, and in no instance. */
  unknown: UnknownMachine[];
  /** An instance has the machine, and may have been closed in the belief that it was gone. */
  returned: InstanceRow[];
}

/**
 * Sorts listed machines that no billing instance has, without calling the market. One that a launch here asked for
 * gets its owner. Any under another name is not ours, and is never touched.
 */
export async function sortUnowned(ctx: Deps, market: Provider, machines: readonly Machine[]): Promise<Unowned> {
  const sorted: Unowned = { unknown: [], returned: [] };
  for (const machine of machines) {
    const owner = parseMarketLabel(machine.label);
    if (owner?.fleet !== ctx.fleet) continue;
    const { id, name, dph } = machine;
    const isOurs = owner.installation === ctx.installation && isUuid(owner.uuid);
    const known = await instanceOfMachine(ctx.db, market.name, id);
    if (known !== null) sorted.returned.push(known);
    else if (isOurs && (await instanceBy(ctx.db, 'uuid', owner.uuid)) !== null) {
      await recordMachine(ctx, owner.uuid, machine);
    } else sorted.unknown.push({ market: market.name, id, name, dph, isOurs });
  }
  return sorted;
}

/** A listing can be wrongly empty, so only a look-up shows that an unknown machine has gone. */
export async function lookUpUnlisted(ctx: Deps, market: Provider, unlisted: readonly UnknownMachine[]): Promise<void> {
  const gone: UnknownMachine[] = [];
  try {
    await forEachDespiteFailures(unlisted.slice(0, lookUpsPerPass), async (each) => {
      if (parseMarketLabel((await market.lookUp(each.id))?.label ?? null)?.fleet !== ctx.fleet) gone.push(each);
    });
  } finally {
    if (gone.length > 0) await reviseUnknown(ctx, { gone });
  }
}

/** The listing may be older than the destruction, so only a look-up shows that the machine is back. */
export async function reopenIfPresent(ctx: Deps, market: Provider, row: InstanceRow): Promise<void> {
  if (row.destroyed_at === null || row.market_id === null || (await market.lookUp(row.market_id)) === null) return;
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
