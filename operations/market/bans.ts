import { lockFleet } from '../../adapters/postgres/fleet.js';
import { removeBadHost, saveBadHost } from '../../adapters/postgres/hosts.js';
import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { isHeld } from '../../domain/instance/instance.js';
import { type HostId, hostId } from '../../domain/market/offer.js';
import { releasedHostId, releasedMachineId } from '../../domain/views/released.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { endInstance } from '../instance/end.js';
import { type Transaction, transact } from '../transaction.js';

/** The host that the operator means: a number, or the id of an offer that stands in for its host. */
export function hostNamed({ markets }: Needs<'markets'>, id: number | string): HostId {
  if (typeof id === 'number') return releasedHostId(id);
  const market = markets.known.find((each) => each.ownsOffer(id));
  if (market !== undefined) return hostId({ market: market.name, machine_id: null, offer_id: id });
  throw new DroverError('not_found', `No market has a host "${oneLine(id, 60)}". See: drover hosts`);
}

/** A held machine stays until its hold ends. `bans` gives the operator's reason for each host. */
export async function drainIfBanned(
  tx: Transaction,
  row: InstanceRow,
  bans: ReadonlyMap<HostId, string>,
): Promise<InstanceRow> {
  const why = bans.get(hostId(row.offer));
  if (why === undefined || isHeld(row, tx.clock.nowMs())) return row;
  return endInstance(tx, row.uuid, { cause: 'manual', reason: `its host was banned${why && `: ${why}`}`, drain: true });
}

/** Answers with the reason as it is stored. */
export async function recordBan(tx: Transaction, host: HostId, why: string): Promise<string> {
  const reason = oneLine(tx.redact(why));
  await saveBadHost(tx.db, { host, reason, added_at: tx.clock.now() });
  await audit(tx, 'ban', `host ${releasedMachineId(host)}`, { reason });
  return reason;
}

/** Bans a host for good, and stops this fleet's machines on it. */
export function banHost(ctx: Needs, host: HostId, why: string): Promise<void> {
  return transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const bans = new Map([[host, await recordBan(tx, host, why)]]);
    for (const row of await billingInstances(tx.db)) await drainIfBanned(tx, row, bans);
  });
}

export function unbanHost(ctx: Needs, host: HostId): Promise<void> {
  return transact(ctx, async (tx) => {
    await removeBadHost(tx.db, host);
    await audit(tx, 'unban', `host ${releasedMachineId(host)}`);
  });
}
