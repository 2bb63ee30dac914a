import { listingFact } from '../../adapters/postgres/facts.js';
import { type ListedInstance, listedInstances } from '../../adapters/postgres/predecessor.js';
import { passMark } from '../../domain/budget/guard.js';
import { currentDph, isBilling } from '../../domain/instance/instance.js';
import { stateForMachine } from '../../domain/instance/interruptions.js';
import { isInterrupted, type State } from '../../domain/instance/lifecycle.js';
import { priceOf } from '../../domain/market/offer.js';
import {
  type Dashboard,
  type DashboardInstance,
  type DashboardSummary,
  dashboardNumbers,
  dashboardTexts,
  type StatusRow,
} from '../../domain/predecessor/views.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { dayMs, toIso } from '../../domain/time.js';
import { releasedMarket, releasedVastId } from '../../domain/views/released.js';
import type { Needs } from '../context.js';
import { listBadHosts } from '../market/hosts.js';
import { readSettings } from '../settings.js';
import { sshCommand } from '../views/instances.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

const endedShown = 500;

/** vast-manager kept a killed row for 7 days. */
const readListed = (ctx: Deps): Promise<ListedInstance[]> =>
  listedInstances(ctx.db, toIso(ctx.clock.nowMs() - 7 * dayMs), endedShown);

function listedState({ state, resume_to }: ListedInstance): StatusRow['state'] {
  const basic = stateForMachine({ state: state === 'parked' ? 'resuming' : state, resume_to, power_order: null });
  return basic === 'draining' ? 'running' : basic;
}

function statusRowOf(row: ListedInstance, settings: Settings): StatusRow {
  const { uuid, state, param_done_at, bench_done_at, bench_rate, killed_at, kill_reason } = row;
  return {
    uuid,
    label: row.label,
    state: listedState(row),
    runner_id: row.runner_id,
    min_rate: passMark(priceOf(row), row.min_rate === null ? settings : { ...settings, min_rate: row.min_rate }),
    registered_at: row.registered_at ?? '',
    ...(param_done_at !== null && { param_done_at }),
    ...(bench_done_at !== null && { bench_done_at }),
    ...(bench_rate !== null && { bench_rate }),
    ...(killed_at !== null && { killed_at }),
    ...(kill_reason !== null && { kill_reason }),
    ...(state === 'draining' && { draining: true }),
    ...(isInterrupted(state) && { interrupted: state }),
  };
}

function renamed<Name extends string, T>(
  names: Record<Name, string>,
  row: ListedInstance,
  unknown: T,
): Record<Name, T> {
  const values = {} as Record<Name, T>;
  for (const name in names) {
    const value = row.fields?.[names[name]];
    values[name] = typeof value === typeof unknown ? (value as T) : unknown;
  }
  return values;
}

function dashboardInstanceOf(row: ListedInstance, settings: Settings): DashboardInstance {
  const { offer, bench_rate } = row;
  const details = {
    vast_id: releasedVastId(row) ?? 0,
    machine_id: offer.machine_id,
    gpu_name: offer.gpu_name,
    num_gpus: offer.num_gpus,
    geolocation: offer.location ?? '',
    ssh_cmd: (isBilling(row) && sshCommand(row.ssh)) || '',
    dph_total: priceOf(row),
    price_per_proof: bench_rate ? priceOf(row) / bench_rate : 0,
    cpu_ram_mb: Math.round(offer.cpu_ram_gb * 1000),
    gpu_ram_mb: Math.round(offer.gpu_ram_gb * 1000),
    inet_down_mbps: offer.inet_down_mbps,
    reliability: offer.reliability,
    start_date: Math.floor(Date.parse(row.launched_at) / 1000),
    has_logs: row.log_lines > 0,
    log_lines: Math.min(row.log_lines, settings.max_log_lines),
  };
  return Object.assign(
    statusRowOf(row, settings),
    details,
    renamed(dashboardTexts, row, ''),
    renamed(dashboardNumbers, row, 0),
  );
}

function summaryOf(rows: readonly ListedInstance[]): DashboardSummary {
  const within = (...states: State[]): ListedInstance[] => rows.filter(({ state }) => states.includes(state));
  const sum = (some: readonly ListedInstance[], amountOf: (row: ListedInstance) => number): number =>
    some.reduce((total, row) => total + amountOf(row), 0);
  const running = within('running', 'draining');
  const rate = sum(running, (row) => row.bench_rate ?? 0);
  return {
    total: rows.length,
    running: running.length,
    benching: within('params_done', 'bench_done').length,
    fetching: within('registered').length,
    loading: within('loading').length,
    killed: within('killed').length,
    total_dph: sum(rows, currentDph),
    total_proofs_hour: rate,
    avg_price_per_proof: rate === 0 ? 0 : sum(running, priceOf) / rate,
    total_gpus: sum(running, (row) => row.offer.num_gpus),
  };
}

/** vast-manager had a row only for a machine that had registered. */
export async function predecessorStatus(ctx: Deps): Promise<StatusRow[]> {
  const [rows, settings] = await Promise.all([readListed(ctx), readSettings(ctx)]);
  return rows.filter((row) => row.registered_at !== null).map((row) => statusRowOf(row, settings));
}

export async function predecessorDashboard(ctx: Deps): Promise<Dashboard> {
  const [rows, settings, bad_hosts, listing] = await Promise.all([
    readListed(ctx),
    readSettings(ctx),
    listBadHosts(ctx),
    listingFact(releasedMarket).read(ctx.db),
  ]);
  const nowMs = ctx.clock.nowMs();
  const listedAt = listing?.listed_at ?? listing?.failing_since;
  return {
    instances: rows.map((row) => dashboardInstanceOf(row, settings)),
    bad_hosts,
    summary: summaryOf(rows),
    updated_at: toIso(nowMs),
    vast_cache_age_s: listedAt == null ? 0 : Math.max(0, Math.round((nowMs - Date.parse(listedAt)) / 1000)),
    fleet: ctx.fleet,
  };
}
