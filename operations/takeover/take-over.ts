import type { Db } from '../../adapters/postgres/database.js';
import { type FleetRow, lockFleet, updateFleet } from '../../adapters/postgres/fleet.js';
import { bansByHost, saveBadHost, saveHostRate } from '../../adapters/postgres/hosts.js';
import {
  billingInstances,
  type InstanceRow,
  instanceBy,
  instanceOfMachine,
} from '../../adapters/postgres/instances.js';
import { reserveRunnerIds } from '../../adapters/postgres/runner-ids.js';
import type { FleetTables } from '../../adapters/postgres/tables.js';
import { DroverError } from '../../domain/errors.js';
import { plural } from '../../domain/format.js';
import { marketLabel } from '../../domain/market/label.js';
import { type Machine, ProviderError } from '../../domain/market/provider.js';
import type { HostRate } from '../../domain/planner/snapshot.js';
import { lackOfRoom, refusalFor, warningFor } from '../../domain/takeover/room.js';
import { type Adoptee, leftAlone, lineFor, type Sorting, type Takeover } from '../../domain/takeover/takeover.js';
import { audit } from '../audit/record.js';
import type { Needs } from '../context.js';
import { uncountUnknown } from '../market/unknown.js';
import { fleetSnapshot } from '../planner/snapshot.js';
import { writeSettings } from '../settings.js';
import { type Transaction, transact } from '../transaction.js';
import { enrol } from './enrol.js';

type Deps = Needs<'dataDir' | 'fleet' | 'installation' | 'markets' | 'node' | 'webhook' | 'workload'>;

export interface TakeoverRequest extends Sorting {
  /** Follows "adopted from". */
  source: string;
  /** This installation rented them all, so they count toward its limits already and are never refused for want of room. */
  isOwnFleet?: boolean;
  dryRun: boolean;
  badHosts: FleetTables['bad_hosts'][];
  hostRates: HostRate[];
  /** The source may have handed out every runner id up to this one. */
  highestRunnerId: number;
}

interface Owned {
  row: InstanceRow;
  machine: Machine;
}

/** Separates the machines that have an instance already, which is what makes a takeover safe to repeat. */
async function withoutKnown(db: Db, { adoptees, left }: Sorting): Promise<Sorting & { known: Owned[] }> {
  const sorted = { adoptees: [] as Adoptee[], left: [...left], known: [] as Owned[] };
  for (const adoptee of adoptees) {
    const { machine, uuid } = adoptee;
    const row = await instanceOfMachine(db, machine.offer.market, machine.id);
    if (row !== null) sorted.known.push({ row, machine });
    else if (sorted.adoptees.some((each) => each.uuid === uuid) || (await instanceBy(db, 'uuid', uuid)) !== null) {
      sorted.left.push(leftAlone(machine, `another instance has its uuid, ${uuid}`));
    } else sorted.adoptees.push(adoptee);
  }
  return sorted;
}

/** Curio tells its nodes apart by an address that is made from the runner id. */
async function refuseSharedRunnerId(db: Db, adoptees: readonly Adoptee[]): Promise<string | null> {
  const holders = new Map((await billingInstances(db)).map((row) => [row.runner_id, row.label]));
  for (const { runnerId, machine } of adoptees) {
    const holder = runnerId === null ? undefined : holders.get(runnerId);
    if (holder === undefined) continue;
    return `Cannot adopt ${machine.name}: ${holder} has its runner id, ${runnerId}.\nStop the agent from renting more, and end that one: drover config set autonomy=observe; drover drain ${holder}`;
  }
  return null;
}

async function keepKnowledge(tx: Transaction, fleet: FleetRow, request: TakeoverRequest): Promise<void> {
  const now = tx.clock.now();
  // The settings may be as old as the backup, so the operator gets `scale_down_delay` to raise them.
  if (request.isOwnFleet) await updateFleet(tx.db, { target_lowered_at: now, limit_lowered_at: now });
  else await writeSettings(tx, fleet, { autonomy: 'observe' }, `machines are adopted from ${request.source}`);
  await reserveRunnerIds(tx.db, request.highestRunnerId);
  const banned = await bansByHost(tx.db);
  for (const ban of request.badHosts) if (!banned.has(ban.host)) await saveBadHost(tx.db, ban);
  for (const rate of request.hostRates) await saveHostRate(tx.db, rate);
}

/** Checks and adopts in one transaction, so that no launch can take the room between the two. */
async function adopt(ctx: Deps, tx: Transaction, request: TakeoverRequest): Promise<[Takeover, Owned[]]> {
  const fleet = await lockFleet(tx.db);
  const { adoptees, known, left } = await withoutKnown(tx.db, request);
  const snapshot = await fleetSnapshot(ctx, tx.db);
  const host_rates = [...(snapshot.host_rates ?? []), ...request.hostRates];
  const lack = lackOfRoom({ ...snapshot, host_rates, unadopted: undefined }, adoptees);
  const noRoom = lack && !request.isOwnFleet ? refusalFor(lack, snapshot.config, adoptees.length) : null;
  const refusal = (await refuseSharedRunnerId(tx.db, adoptees)) ?? noRoom;
  const takeover: Takeover = {
    dry_run: request.dryRun,
    machines: [
      ...adoptees.map(({ machine, uuid, state }) => lineFor(machine, { outcome: 'adopted', uuid, state })),
      ...known.map(({ machine, row: { uuid, state } }) => lineFor(machine, { outcome: 'known', uuid, state })),
      ...left,
    ],
    bad_hosts: request.badHosts.length,
    host_rates: request.hostRates.length,
    refusal,
    warnings: lack && request.isOwnFleet ? [warningFor(lack, snapshot.config)] : [],
  };
  if (request.dryRun) return [takeover, []];
  if (refusal !== null) throw new DroverError('refused', refusal);

  // Only labels are left to mend.
  if (request.isOwnFleet && adoptees.length === 0) return [takeover, known];

  await keepKnowledge(tx, fleet, request);
  await uncountUnknown(tx);
  await audit(tx, 'adopt', adoptees.map(({ machine }) => machine.name).join(', ') || 'fleet', {
    reason: `from ${request.source}`,
  });
  const owned = [...known];
  for (const each of adoptees) {
    owned.push({ machine: each.machine, row: await enrol(tx, each, request, snapshot.config) });
  }
  return [takeover, owned];
}

/**
 * drover follows a machine by its id, but `drover panic` and `drover adopt` find it by its label. A market on which a
 * new label may restart a machine keeps one that is enough for that.
 */
async function relabel(ctx: Deps, owned: readonly Owned[]): Promise<string[]> {
  const failures: string[] = [];
  for (const { row, machine } of owned) {
    const label = marketLabel({ ...ctx, uuid: row.uuid });
    if (machine.label === label || row.state === 'killed') continue;
    try {
      await ctx.markets.named(row.market).relabel(machine.id, label);
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      failures.push(error.message);
    }
  }
  return failures;
}

/** Adopts live machines without restarting them, all or none. Unless they are its own, the agent is left observing. */
export async function takeOver(ctx: Deps, request: TakeoverRequest): Promise<Takeover> {
  const [takeover, owned] = await transact(ctx, (tx) => adopt(ctx, tx, request));
  const failures = await relabel(ctx, owned);
  if (failures.length === 0) return takeover;
  const titles = [...new Set(owned.map(({ row }) => ctx.markets.named(row.market).words.title))];
  const message = `The machines are adopted, but ${titles.join(' and ')} did not relabel ${plural(failures.length, 'machine')}, which "drover panic" could miss: ${failures[0]}\nRun the same command again.`;
  throw new DroverError('unavailable', message);
}
