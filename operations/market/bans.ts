import { lockFleet } from '../../adapters/postgres/fleet.js';
import { bansByHost, removeBadHost, saveBadHost } from '../../adapters/postgres/hosts.js';
import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { actorInProse } from '../../domain/audit/actor.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { isHeld } from '../../domain/instance/instance.js';
import { type HostId, hostId } from '../../domain/market/offer.js';
import { releasedHostId, releasedMachineId } from '../../domain/views/released.js';
import type { BanReceipt } from '../../domain/views/replies.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { endInstance } from '../instance/end.js';
import { type Transaction, transact, whoActs } from '../transaction.js';

/** The host that the operator means: a number, or the id of an offer that stands in for its host. */
export function hostNamed({ actor, log, markets }: Needs<'markets'>, id: number | string): HostId {
  if (typeof id === 'number') return releasedHostId(id);
  const market = markets.known.find((each) => each.ownsOffer(id));
  if (market !== undefined) return hostId({ market: market.name, machine_id: null, offer_id: id });
  const refusal = `No market has a host "${oneLine(id, 60)}"`;
  log.warn(`Refused to change a ban for ${actorInProse(actor)}: ${refusal}`, {
    event: 'ban_refused',
    ...whoActs(actor),
  });
  throw new DroverError('not_found', `${refusal}. See: drover hosts`);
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

/** Bans a host for good, and stops this fleet's machines on it. A second ban keeps the first one's reason unless it has its own. */
export async function banHost(ctx: Needs, host: HostId, why: string): Promise<Required<BanReceipt>> {
  const receipt = await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const earlier = (await bansByHost(tx.db)).get(host);
    const was_banned = earlier !== undefined;
    const bans = new Map([[host, was_banned && why === '' ? earlier : await recordBan(tx, host, why)]]);
    const machines = [];
    for (const before of await billingInstances(tx.db)) {
      if (hostId(before.offer) !== host || before.state === 'killed') continue;
      const row = await drainIfBanned(tx, before, bans);
      machines.push({ label: row.label, state: row.state, held: isHeld(row, tx.clock.nowMs()) });
    }
    return { was_banned, machines };
  });
  logBan(ctx, 'banned', host, why);
  return receipt;
}

export async function unbanHost(ctx: Needs, host: HostId): Promise<{ was_banned: boolean }> {
  const was_banned = await transact(ctx, async (tx) => {
    const isLifted = await removeBadHost(tx.db, host);
    if (isLifted) await audit(tx, 'unban', `host ${releasedMachineId(host)}`);
    return isLifted;
  });
  if (was_banned) logBan(ctx, 'unbanned', host);
  return { was_banned };
}

export function logBan({ actor, log, redact }: Needs, event: 'banned' | 'unbanned', id: HostId, why = ''): void {
  const host = releasedMachineId(id);
  const text = `Host ${host} was ${event} by ${actorInProse(actor)}${why && `: ${oneLine(redact(why))}`}`;
  log.info(text, { event, host, ...whoActs(actor) });
}
