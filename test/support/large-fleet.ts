import { randomUUID } from 'node:crypto';
import { type Db, json } from '../../adapters/postgres/database.js';
import type { ChatMessage } from '../../domain/agent/llm.js';
import { rankOf, type State } from '../../domain/instance/lifecycle.js';
import { toSpec } from '../../domain/instance/spec.js';
import { hostId, type Offer } from '../../domain/market/offer.js';
import { defaultSettings } from '../../domain/schemas/settings/index.js';
import { dayMs, hourMs, minuteMs, toIso } from '../../domain/time.js';

// Rows written straight to the database, for a fleet too large to launch. No workflow or machine is behind them.

export const largeFleetImage = 'example/prover:1';
const gpus = ['RTX 4090', 'RTX 5090', 'RTX 3090', 'RTX 5070 Ti', 'RTX A6000'];
const otherStates: State[] = ['loading', 'registered', 'params_done', 'bench_done', 'draining'];
const batchRows = 500;

async function insertAll<T extends Parameters<Db['insertInto']>[0]>(db: Db, table: T, rows: object[]) {
  for (let start = 0; start < rows.length; start += batchRows) {
    await db
      .insertInto(table)
      .values(rows.slice(start, start + batchRows) as never)
      .execute();
  }
}

function rental(n: number, count: number) {
  const state = otherStates[n % 23] ?? 'running';
  const launched_at = toIso(Date.now() - hourMs - ((count - n) / count) * 5 * dayMs);
  const market_id = String(30_000_000 + n);
  const known = { uuid: randomUUID(), market: 'vast', label: `C.${market_id}` };
  const hardware = { gpu_name: gpus[n % gpus.length] ?? '', num_gpus: 1 + (n % 2) };
  const dph = 0.3 + (n % 41) / 100;
  const offer: Offer = {
    ...hardware,
    ...{ market: known.market, offer_id: n + 1, machine_id: 10_000 + n },
    ...{ gpu_ram_gb: 24, cpu_ram_gb: 256, cpu_cores: 32, inet_down_mbps: 900 },
    ...{ usd_per_gb_down: 0, reliability: 0.99, dph, location: 'Norway, NO' },
  };
  const instance = {
    ...known,
    ...{ market_id, state, launched_at, launched_by: 'agent', launch_reason: 'Short of the goal', download_usd: 0 },
    offer: json(offer),
    quoted_dph: dph,
    spec: json(toSpec({ ...defaultSettings, image: largeFleetImage })),
    state_since: toIso(Date.now() - (n % 14) * minuteMs),
    bench_rate: rankOf(state) >= rankOf('bench_done') ? 60 + (n % 70) : null,
    running_at: rankOf(state) >= rankOf('running') ? launched_at : null,
  };
  return {
    instance,
    ledgerEntry: { ...known, ...hardware, host: hostId(offer), started_at: launched_at, gpu_dph: dph, disk_dph: 0 },
  };
}

/** All of them rented now, most running, launched over five days. */
export async function addInstances(db: Db, count: number) {
  const rentals = Array.from({ length: count }, (_, n) => rental(n, count));
  await insertAll(
    db,
    'instances',
    rentals.map((each) => each.instance),
  );
  await insertAll(
    db,
    'ledger',
    rentals.map((each) => each.ledgerEntry),
  );
}

const exchange: ChatMessage[] = [
  { role: 'user', content: 'Where the fleet stands, and what the planner proposes. '.repeat(40) },
  { role: 'assistant', content: '', toolCalls: [{ id: 'call1', name: 'get_fleet', arguments: {}, defect: null }] },
  { role: 'tool', toolCallId: 'call1', content: json({ machines: Array(40).fill({ label: 'C.30000001', dph: 0.4 }) }) },
  { role: 'assistant', content: 'Capacity meets the goal, so I changed nothing.' },
];

/** Runs of four messages and one notification each. */
export async function addConversation(db: Db, messages: number) {
  const count = Math.ceil(messages / exchange.length);
  const runs = Array.from({ length: count }, (_, n) => ({
    run: n + 1,
    at: toIso(Date.now() - (count - n) * minuteMs),
  }));
  const outcome = { trigger: 'notification', path: 'llm', status: '', summary: exchange.at(-1)?.content };
  const news = { text: '[Fleet] A hold has ended', subject: json({ kind: 'fleet' }) };
  await insertAll(
    db,
    'agent_runs',
    runs.map(({ run, at }) => ({ run, key: `run-${run}`, started_at: at, ended_at: at, ...outcome })),
  );
  await insertAll(
    db,
    'notifications',
    runs.map(({ run, at }) => ({ at, consumed_by_run: run, ...news })),
  );
  const steps = runs.flatMap((run) =>
    exchange.map((message, n) => ({ ...run, key: `step-${n}`, message: json(message) })),
  );
  await insertAll(db, 'agent_steps', steps);
}

/** A day of them, one a minute. */
export async function addSamples(db: Db, proofsPerHour: number, dph: number) {
  const samples = Array.from({ length: 1440 }, (_, n) => ({
    at: toIso(Date.now() - n * minuteMs),
    goal_proofs_hr: proofsPerHour,
    running_proofs_hr: proofsPerHour * (0.9 + 0.05 * Math.sin(n / 40)),
    projected_proofs_hr: proofsPerHour,
    demand_proofs_hr: proofsPerHour * (0.6 + 0.2 * Math.cos(n / 90)),
    dph: dph * (0.9 + 0.05 * Math.sin(n / 40)),
    max_dph: dph,
  }));
  await insertAll(db, 'samples', samples);
}
