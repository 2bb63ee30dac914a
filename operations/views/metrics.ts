import { Counter, Gauge, Registry } from 'prom-client';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { type CounterName, countOpenAlerts, readCounts, stageSeconds } from '../../adapters/postgres/metrics.js';
import { countPending } from '../../adapters/postgres/notifications.js';
import { liveWithVitals } from '../../adapters/postgres/vitals.js';
import type { GpuReading } from '../../domain/health/gpus.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { MarketOverview } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { parts, whatIsDown } from '../monitor/readiness.js';
import { overview } from './overview.js';
import type { Machine } from './work.js';

type Deps = Needs<
  | 'dataDir'
  | 'demo'
  | 'embeddedDir'
  | 'fleet'
  | 'llm'
  | 'markets'
  | 'node'
  | 'temporal'
  | 'temporalUiUrl'
  | 'webhook'
  | 'workload'
>;

export const metricsContentType = Registry.PROMETHEUS_CONTENT_TYPE;

/** A value that is unknown gives no sample, which is not the same as 0. */
type Value = number | null | undefined;
type Sample = [labels: Record<string, string>, value: Value];
type Reading = [name: string, help: string, samples: Value | Sample[]];

const llmOutcomes = ['answered', 'failed'];

const marketErrors = ['bad_key', 'throttled', 'quota', 'rejected', 'unavailable', 'create_refused', 'create_unknown'];

/** The kinds that are listed start at 0, so that Prometheus sees their first increase. */
type CounterRow = [name: CounterName, help: string, kinds: string[]];

const counters = (ctx: Deps): CounterRow[] => [
  ['llm_requests', 'Requests to the LLM.', llmOutcomes],
  ['llm_seconds', 'Time spent waiting for the LLM.', llmOutcomes],
  ['llm_tokens', 'Tokens that the LLM read and wrote.', ['prompt', 'completion']],
  ...ctx.markets.all.map(
    ({ name, words }): CounterRow => [
      `${name}_errors`,
      `Calls to ${words.title} that failed, and creates that gave no working machine.`,
      marketErrors,
    ],
  ),
];

const by = (label: string, values: Record<string, Value>): Sample[] =>
  Object.entries(values).map(([key, value]) => [{ [label]: key }, value]);

const quotaReadings = (ctx: Deps): Promise<Reading[]> =>
  Promise.all(
    ctx.markets.all.map(async (market): Promise<Reading> => {
      const help = `Rows left of ${market.words.title}'s daily search quota.`;
      return [`${market.name}_search_quota_rows`, help, (await market.searchAllowance()).remainingRows];
    }),
  );

async function fleetReadings(ctx: Deps): Promise<Reading[]> {
  const [fleet, pending, quotas, stages, alerts] = await Promise.all([
    overview(ctx),
    countPending(ctx.db),
    quotaReadings(ctx),
    stageSeconds(ctx.db, toIso(ctx.clock.nowMs() - dayMs)),
    countOpenAlerts(ctx.db),
  ]);
  const secondsSince = (at: string | null): Value => (at === null ? null : (ctx.clock.nowMs() - Date.parse(at)) / 1000);
  const byMarket = (of: (market: MarketOverview) => Value): Sample[] =>
    (fleet.markets ?? []).map((market) => [{ market: market.name }, of(market)]);
  const listingAges = byMarket(({ listed_at }) => secondsSince(listed_at));
  const runways = byMarket(({ runway_hours }) => runway_hours && runway_hours * 3600);
  const capacity = { running: fleet.running_proofs_hr, projected: fleet.projected_proofs_hr };
  const queue = fleet.work?.stale ? undefined : fleet.work;
  const stays = stages.flatMap(({ stage, ...stats }) =>
    Object.entries(stats).map(([stat, seconds]): Sample => [{ stage, stat }, seconds]),
  );
  return [
    ['capacity_proofs_hr', 'Tasks an hour: running, and projected with machines that start.', by('kind', capacity)],
    ['goal_proofs_hr', 'The capacity that the agent aims for now.', fleet.goal_proofs_hr],
    ['target_proofs_hr', 'The setting target_proofs_hr.', fleet.target_proofs_hr],
    ['dph', 'Dollars an hour for all machines not yet confirmed gone.', fleet.dph],
    ['max_dph', 'The setting max_dph.', fleet.max_dph],
    ['spent_24h_usd', 'Dollars spent in the last 24 hours.', fleet.spent_24h_usd],
    ['daily_limit_usd', 'The setting max_usd_per_day.', fleet.max_usd_per_day],
    ['credit_usd', 'The credit of all markets in use together.', fleet.credit_usd],
    ['instances', 'Instances by state. A killed one counts until its machine is gone.', by('state', fleet.instances)],
    ['stage_duration_seconds', 'Time in each state that machines left in the last 24 hours.', stays],
    ['tasks_waiting', 'Tasks in the queue that wait for a machine.', queue?.waiting],
    ['tasks_running', 'Tasks in the queue that are being worked on.', queue?.running],
    ['tasks_completed_last_hour', 'By all workers of the queue.', queue?.completed_last_hour],
    ['tasks_failed_last_hour', 'By all workers of the queue.', queue?.failed_last_hour],
    ['outside_proofs_hr', "The capacity of the queue's workers that are not the fleet's.", queue?.outside_proofs_hr],
    ['suspect_machines', 'Machines in which health has found something wrong.', fleet.suspects?.length],
    ['pauses', 'Reasons for which launching is paused.', fleet.pauses.length],
    ['open_alerts', "drover's own open alerts.", by('severity', alerts)],
    ['pending_notifications', 'Notifications that no run has consumed.', pending.count],
    ['pending_notification_age_seconds', 'The age of the oldest.', secondsSince(pending.oldest_at) ?? 0],
    ['market_machines', 'Machines not yet confirmed gone.', byMarket(({ machines }) => machines)],
    ['market_dph', 'Dollars an hour for those machines.', byMarket(({ dph }) => dph)],
    ['market_credit_usd', "The credit of the market's account.", byMarket(({ credit_usd }) => credit_usd)],
    ['market_runway_seconds', "How long that credit lasts at this fleet's price there.", runways],
    ['market_listing_age_seconds', 'Time since the last whole listing.', listingAges],
    ['vast_listing_age_seconds', "Time since Vast's last whole listing.", secondsSince(fleet.vast.listed_at)],
    ...quotas,
  ];
}

const gpuGauges: [name: string, help: string, figure: keyof GpuReading, scale: (value: number) => number][] = [
  ['gpu_load_ratio', 'The share of the time in which the GPU was busy.', 'load_percent', (percent) => percent / 100],
  ['gpu_memory_used_bytes', "The GPU's memory in use.", 'memory_used_mib', (mib) => mib * 2 ** 20],
  ['gpu_memory_total_bytes', "All of the GPU's memory.", 'memory_total_mib', (mib) => mib * 2 ** 20],
  ['gpu_temperature_celsius', "The GPU's temperature.", 'temperature_c', Number],
  ['gpu_power_watts', 'The power that the GPU draws.', 'power_w', Number],
];

const ifCounted = ({ vitals }: Machine, count: number): Value => (vitals.counted_by === null ? null : count);

const machineGauges: [name: string, help: string, of: (machine: Machine) => Value][] = [
  ['machine_benchmark_proofs_hr', 'Its benchmark, as it reported it.', ({ instance }) => instance.bench_rate],
  ['machine_observed_proofs_hr', 'Its real rate while work was waiting.', ({ instance }) => instance.observed_rate],
  ['machine_tasks_completed', 'Since its start.', (each) => ifCounted(each, each.vitals.proofs_completed)],
  ['machine_tasks_failed', 'Since its start.', (each) => ifCounted(each, each.vitals.proofs_failed)],
  ['machine_suspect', '1 while health finds something wrong.', ({ instance }) => Number(instance.symptom !== null)],
];

async function machineReadings(ctx: Deps): Promise<Reading[]> {
  const machines = (await liveWithVitals(ctx.db)).filter(({ instance }) => instance.market_id !== null);
  const about = machines.map(
    ({ instance: { label, state, spec } }): Sample => [{ machine: label, state, image: spec.image ?? '' }, 1],
  );
  return [
    ['machine_info', "Always 1. Its labels give each machine's state and image.", about],
    ...machineGauges.map(
      ([name, help, of]): Reading => [name, help, machines.map((each) => [{ machine: each.instance.label }, of(each)])],
    ),
    ...(await gpuReadings(ctx, machines)),
  ];
}

/** A machine that has gone silent gives no samples, so that its last ones are not taken for the present. */
async function gpuReadings(ctx: Deps, machines: readonly Machine[]): Promise<Reading[]> {
  const oldestMs = ctx.clock.nowMs() - (await readSettings(ctx.db)).heartbeat_timeout * 500;
  const gpus = machines
    .filter(({ vitals }) => Date.parse(vitals.heartbeat_at ?? '') >= oldestMs)
    .flatMap(({ instance, vitals }) => (vitals.gpus?.gpus ?? []).map((gpu) => ({ machine: instance.label, gpu })));
  return gpuGauges.map(([name, help, figure, scale]) => [
    name,
    help,
    gpus.map(({ machine, gpu }): Sample => [{ machine, gpu: String(gpu.index) }, gpu[figure] && scale(gpu[figure])]),
  ]);
}

function addGauge(registry: Registry, [name, help, given]: Reading): void {
  const samples: Sample[] = Array.isArray(given) ? given : [[{}, given]];
  const known = samples.filter((sample): sample is [Sample[0], number] => sample[1] != null);
  if (known[0] === undefined) return;
  const labelNames = Object.keys(known[0][0]);
  const gauge = new Gauge({ name: `drover_${name}`, help, labelNames, registers: [registry] });
  for (const [labels, value] of known) gauge.set(labels, value);
}

async function addCounters(registry: Registry, ctx: Deps): Promise<void> {
  const counts = await readCounts(ctx.db);
  for (const [name, help, kinds] of counters(ctx)) {
    const counter = new Counter({ name: `drover_${name}_total`, help, labelNames: ['kind'], registers: [registry] });
    for (const kind of kinds) counter.inc({ kind }, 0);
    for (const { kind, value } of counts.filter((each) => each.name === name)) counter.inc({ kind }, value);
  }
}

/** Prometheus's text format. It all comes from the database, so every API process of a fleet gives the same. */
export async function metricsText(ctx: Deps): Promise<string> {
  const registry = new Registry();
  registry.setDefaultLabels({ fleet: ctx.fleet });
  const down = await whatIsDown(ctx);
  const samples = parts.map((part): Sample => [{ part }, Number(down.includes(part))]);
  addGauge(registry, ['down', '1 for each part that is known to be down.', samples]);
  if (!down.includes('postgres')) {
    for (const reading of [...(await fleetReadings(ctx)), ...(await machineReadings(ctx))]) addGauge(registry, reading);
    await addCounters(registry, ctx);
  }
  return registry.metrics();
}
