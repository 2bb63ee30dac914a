import { takeFitting } from '../../../domain/agent/budget.js';
import { type Performance, performanceOf } from '../../../domain/agent/performance.js';
import { arrivalBucketSeconds, noDemand } from '../../../domain/demand/demand.js';
import { formatDuration, oneLine } from '../../../domain/format.js';
import { describeGpu } from '../../../domain/health/gpus.js';
import { currentDph, type Instance, isBilling } from '../../../domain/instance/instance.js';
import { isLeaving } from '../../../domain/instance/lifecycle.js';
import { priceOf } from '../../../domain/market/offer.js';
import { appraiser, goalOf } from '../../../domain/planner/index.js';
import { instanceInput, instanceNamed, skipInput } from './inputs.js';
import { hardwareOf, listing, rounded, withLog } from './listing.js';
import { defineTool } from './tool.js';

const bucketsAnHour = 3600 / arrivalBucketSeconds;
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const endedShown = 3;

export const getDemand = defineTool({
  name: 'get_demand',
  category: 'read-only',
  description: 'The queue, recent arrivals, the goal and its schedule.',
  input: {},
  async read(_input, { world, resultTokens }) {
    const { snapshot, settings } = await world.look();
    const { source, stale, pending, running, arrivals, upcoming, ...rest } = snapshot.demand ?? noDemand;
    const { scaling, target_proofs_hr, min_proofs_hr, schedule } = settings;
    const entries = takeFitting(schedule, resultTokens / 2, (entry) => JSON.stringify(entry));
    const goal = {
      scaling,
      target_proofs_hr,
      min_proofs_hr,
      goal_proofs_hr: rounded(goalOf(snapshot)),
      schedule: entries,
      schedule_entries_left_out: schedule.length - entries.length || undefined,
    };
    if (source === null) return { ...goal, source, note: 'No demand source is configured.' };
    const hourly = (hours: number): number | null => {
      const recent = arrivals.slice(-hours * bucketsAnHour);
      return rounded((sum(recent) * bucketsAnHour) / recent.length);
    };
    return {
      ...goal,
      source: oneLine(source, 60),
      stale,
      pending,
      running,
      arrivals_per_hour: { last_1h: hourly(1), last_6h: hourly(6), last_24h: hourly(24) },
      upcoming_tasks: upcoming && sum(upcoming),
      saturated: rest.saturated,
      completed_last_hour: rest.completed_last_hour,
      failed_last_hour: rest.failed_last_hour,
    };
  },
});

export const getFleet = defineTool({
  name: 'get_fleet',
  category: 'read-only',
  description: 'The machines with host, price and rate, worst value first.',
  input: { skip: skipInput },
  async read({ skip }, { world, resultTokens }) {
    const { snapshot } = await world.look();
    const judge = appraiser(snapshot);
    const live = snapshot.instances.filter(isBilling);
    const states: Record<string, number> = {};
    for (const { state } of live) states[state] = (states[state] ?? 0) + 1;
    const rated = live.map((instance) => {
      const rate = judge.instance(instance).expected_rate;
      return { instance, rate, usdPerProof: priceOf(instance) / Math.max(rate, 1e-6) };
    });
    const leaving = ({ state }: Instance): number => Number(isLeaving(state));
    rated.sort((a, b) => leaving(a.instance) - leaving(b.instance) || b.usdPerProof - a.usdPerProof);
    const rowOf = ({ instance, rate, usdPerProof }: (typeof rated)[number]): object => ({
      instance: instance.label,
      state: instance.state,
      for: formatDuration(Math.max(0, Date.parse(snapshot.now) - Date.parse(instance.state_since)) / 1000),
      ...hardwareOf(instance.offer),
      dph: rounded(currentDph(instance)),
      bid_dph: instance.bid_dph ?? undefined,
      [instance.bench_rate === null ? 'expected_rate' : 'rate']: rounded(rate),
      usd_per_proof: rounded(usdPerProof),
      held_until: instance.held_until ?? undefined,
      suspect: instance.symptom?.kind,
    });
    const running = rated.filter(({ instance }) => instance.state === 'running');
    const ended = snapshot.instances
      .filter(({ killed_at }) => killed_at !== null)
      .sort((a, b) => Date.parse(b.killed_at ?? '') - Date.parse(a.killed_at ?? ''));
    const facts = {
      states,
      dph: rounded(sum(live.map(currentDph))),
      slowest: running.toSorted((a, b) => a.rate - b.rate)[0]?.instance.label,
      last_ended: ended.slice(0, endedShown).map(({ label }) => label),
    };
    return listing(facts, 'instances', rated, rowOf, { skip, resultTokens }).result;
  },
});

export const getPerf = defineTool({
  name: 'get_perf',
  category: 'read-only',
  description: 'Measured rate, cost and failures, by GPU and host.',
  input: { skip: skipInput },
  async read({ skip }, { world, resultTokens }) {
    const report = performanceOf(await world.hosts());
    const rowOf = (row: Performance): object => ({
      ...row,
      rate: rounded(row.rate),
      usd_per_proof: rounded(row.usd_per_proof),
    });
    const gpus = takeFitting(report.gpus.map(rowOf), resultTokens / 3, (row) => JSON.stringify(row));
    return listing({ gpus }, 'hosts', report.hosts, rowOf, { skip, resultTokens }).result;
  },
});

export const checkHealth = defineTool({
  name: 'check_health',
  category: 'health',
  description: "A live machine's heartbeat, GPUs, progress and log.",
  input: { instance: instanceInput },
  async read({ instance }, { world, resultTokens }) {
    const { snapshot } = await world.look();
    const health = await world.health(instanceNamed(instance, snapshot.instances));
    const { uuid: _uuid, label, findings, vast_status, recent_logs, hardware, gpus, ...figures } = health;
    const known = Object.fromEntries(Object.entries(figures).filter(([, value]) => value !== null));
    const result = {
      instance: label,
      ...known,
      hardware: hardware?.verdict,
      gpus: gpus ? takeFitting(gpus.map(describeGpu), resultTokens / 4) : undefined,
      findings: takeFitting(findings, resultTokens / 4),
    };
    const fromHost = {
      status: oneLine(vast_status ?? '', 120),
      hardware: hardware ? oneLine(hardware.detail, 200) : undefined,
    };
    return withLog(
      result,
      fromHost,
      recent_logs.map(({ text }) => text),
      resultTokens,
    );
  },
});
