import { lockFleet } from '../../adapters/postgres/fleet.js';
import { badHosts, bansByHost, hostRates, removeBadHost, saveBadHost } from '../../adapters/postgres/hosts.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { oneLine } from '../../domain/format.js';
import { hasFailed, shunnedHosts } from '../../domain/health/failures.js';
import { type Instance, isHeld } from '../../domain/instance/instance.js';
import type { HostRate } from '../../domain/planner/snapshot.js';
import { toIso } from '../../domain/time.js';
import type { BadHost, HostPerf, HostRecord } from '../../domain/views/replies.js';
import type { Context } from '../context.js';
import { endInstance } from '../instance/end.js';
import { fleetSnapshot } from '../planner/snapshot.js';
import { transact } from '../transaction.js';

export function toHostPerf({ cpu_ram_gb, ...rate }: HostRate): HostPerf {
  return cpu_ram_gb === undefined ? rate : { ...rate, cpu_ram_mb: Math.round(cpu_ram_gb * 1000) };
}

export async function listHostPerf(ctx: Context): Promise<HostPerf[]> {
  return (await hostRates(ctx.db)).map(toHostPerf);
}

export async function listBadHosts(ctx: Context): Promise<BadHost[]> {
  return (await badHosts(ctx.db)).map((host) => ({ ...host, machine_id: String(host.machine_id) }));
}

/** Bans a host for good, and stops this fleet's machines on it unless they are held. */
export async function banHost(ctx: Context, machineId: number, why: string): Promise<void> {
  const reason = oneLine(ctx.redact(why));
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    await saveBadHost(tx.db, { machine_id: machineId, reason, added_at: ctx.clock.now() });
    const ending = { cause: 'manual', reason: `its host was banned${reason && `: ${reason}`}`, drain: true } as const;
    for (const row of await billingInstances(tx.db)) {
      if (row.offer.machine_id === machineId && !isHeld(row, ctx.clock.nowMs()))
        await endInstance(tx, row.uuid, ending);
    }
  });
}

export async function unbanHost(ctx: Context, machineId: number): Promise<void> {
  await removeBadHost(ctx.db, machineId);
}

function byHost<T>(items: readonly T[], hostOf: (item: T) => number): Map<number, T[]> {
  const groups = new Map<number, T[]>();
  for (const item of items) groups.set(hostOf(item), [...(groups.get(hostOf(item)) ?? []), item]);
  return groups;
}

function recordOf(
  rentals: readonly Instance[],
  rates: readonly HostRate[],
): Omit<HostRecord, 'machine_id' | 'shunned_until' | 'banned'> {
  const failures = rentals.filter((each) => hasFailed(each) && !each.blameless);
  const measured = rentals.findLast((each) => each.observed_rate ?? each.bench_rate);
  const rate = measured?.observed_rate ?? measured?.bench_rate;
  return {
    gpu_name: rentals.at(-1)?.offer.gpu_name ?? rates[0]?.gpu_name ?? '',
    rentals: rentals.length,
    failures: failures.length,
    last_failure: failures.at(-1)?.kill_reason ?? null,
    benchmarks: rates.map(toHostPerf),
    observed_rate: measured?.observed_rate ?? null,
    usd_per_proof: measured && rate ? measured.offer.dph / rate : null,
    last_rented_at: rentals.at(-1)?.launched_at ?? null,
  };
}

/** Every host that the fleet has rented of late, has a benchmark of, or has banned. */
export async function hostRecords(ctx: Context): Promise<HostRecord[]> {
  const { instances, config, host_rates = [] } = await fleetSnapshot(ctx);
  const rentals = byHost(
    instances.filter((each) => each.vast_id !== null),
    (each) => each.offer.machine_id,
  );
  const rates = byHost(host_rates, (rate) => rate.machine_id);
  const bans = await bansByHost(ctx.db);
  const shunned = shunnedHosts(instances, config, ctx.clock.nowMs());
  return [...new Set([...rentals.keys(), ...rates.keys(), ...bans.keys()])].map((machine_id) => {
    const untilMs = shunned.get(machine_id);
    return {
      machine_id,
      ...recordOf(rentals.get(machine_id) ?? [], rates.get(machine_id) ?? []),
      shunned_until: untilMs === undefined ? null : toIso(untilMs),
      banned: bans.get(machine_id) ?? null,
    };
  });
}
