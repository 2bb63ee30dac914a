import { badHosts, bansByHost, hostRates } from '../../adapters/postgres/hosts.js';
import { hasFailed, shunnedHosts } from '../../domain/health/failures.js';
import type { Instance } from '../../domain/instance/instance.js';
import { countryCodeOf, type HostId, hostId, priceOf } from '../../domain/market/offer.js';
import type { HostRate } from '../../domain/planner/snapshot.js';
import { toIso } from '../../domain/time.js';
import { releasedMachineId, toReleasedHostRate } from '../../domain/views/released.js';
import type { BadHost, HostPerf, HostRecord } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { fleetSnapshot } from '../planner/snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

export function toHostPerf(stored: HostRate): HostPerf {
  const { cpu_ram_gb, ...rate } = toReleasedHostRate(stored);
  return cpu_ram_gb === undefined ? rate : { ...rate, cpu_ram_mb: Math.round(cpu_ram_gb * 1000) };
}

export async function listHostPerf(ctx: Deps): Promise<HostPerf[]> {
  return (await hostRates(ctx.db)).map(toHostPerf);
}

export async function listBadHosts(ctx: Deps): Promise<BadHost[]> {
  return (await badHosts(ctx.db)).map(({ host, ...ban }) => ({ machine_id: String(releasedMachineId(host)), ...ban }));
}

function byHost<T>(items: readonly T[], hostOf: (item: T) => HostId): Map<HostId, T[]> {
  const groups = new Map<HostId, T[]>();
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
  const benchmarked = rentals.findLast((each) => each.bench_rate !== null);
  return {
    gpu_name: rentals.at(-1)?.offer.gpu_name ?? rates[0]?.gpu_name ?? '',
    country: countryCodeOf(rentals.at(-1)?.offer ?? {}),
    rentals: rentals.length,
    failures: failures.length,
    last_failure: failures.at(-1)?.kill_reason ?? null,
    benchmarks: rates.map(toHostPerf),
    failed_bench_rate: (benchmarked?.kill_cause === 'bench_failed' ? benchmarked.bench_rate : null) ?? undefined,
    observed_rate: measured?.observed_rate ?? null,
    usd_per_proof: measured && rate ? priceOf(measured) / rate : null,
    last_rented_at: rentals.at(-1)?.launched_at ?? null,
  };
}

/** Every host that the fleet has rented of late, has a benchmark of, or has banned. */
export async function hostRecords(ctx: Deps): Promise<HostRecord[]> {
  const { instances, config, host_rates = [] } = await fleetSnapshot(ctx);
  const rentals = byHost(
    instances.filter((each) => each.market_id !== null),
    (each) => hostId(each.offer),
  );
  const rates = byHost(host_rates, (rate) => rate.host);
  const bans = await bansByHost(ctx.db);
  const shunned = shunnedHosts(instances, config, ctx.clock.nowMs());
  return [...new Set([...rentals.keys(), ...rates.keys(), ...bans.keys()])].map((host) => {
    const untilMs = shunned.get(host);
    return {
      machine_id: releasedMachineId(host),
      ...recordOf(rentals.get(host) ?? [], rates.get(host) ?? []),
      shunned_until: untilMs === undefined ? null : toIso(untilMs),
      banned: bans.get(host) ?? null,
    };
  });
}
