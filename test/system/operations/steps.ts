import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { expect, onTestFinished, vi } from 'vitest';
import { findOpenRun } from '../../../adapters/postgres/agent/runs.js';
import { LockQueue } from '../../../adapters/postgres/lock-queue.js';
import { dayMs } from '../../../domain/time.js';
import { callTool, mandateOf } from '../../../operations/agent/call.js';
import { commitRun } from '../../../operations/agent/commit.js';
import { liveWorld } from '../../../operations/agent/live-world.js';
import { observe } from '../../../operations/agent/observe.js';
import { runTool } from '../../../operations/agent/tools/index.js';
import { listRuns } from '../../../operations/agent/views.js';
import { enforceLimits } from '../../../operations/budget/shedding.js';
import { killUnhealthy } from '../../../operations/health/kill-unhealthy.js';
import { killOverdue, reviewTimeout } from '../../../operations/instance/timeouts.js';
import { endContracts } from '../../../operations/market/contracts.js';
import { hostRecords } from '../../../operations/market/hosts.js';
import { watchMachines } from '../../../operations/market/listing.js';
import { readSettings } from '../../../operations/settings.js';
import { listInstances } from '../../../operations/views/instances.js';
import { overview } from '../../../operations/views/overview.js';
import { offerRow } from '../../../sim/vast/index.js';
import type { TestOperations } from '../../support/operations.js';

export const untilCleared = { times: Number.POSITIVE_INFINITY };

/** Offers 1, 2 and so on at these prices, each on a host of its own. */
export const offersAt = (...prices: number[]) => prices.map((dph, index) => offerRow({ id: index + 1, dph }));

export const instancesOf = (ops: TestOperations) => listInstances(ops.ctx, { limit: 1000 });
export const committedDph = async (ops: TestOperations) => (await overview(ops.ctx)).dph;
export const pauseKinds = async (ops: TestOperations) => (await overview(ops.ctx)).pauses.map(({ kind }) => kind);
export const alertTexts = async (ops: TestOperations) => (await ops.alerts()).map(({ message }) => message);
export const endedAlerts = (ops: TestOperations) =>
  ops.ctx.db
    .selectFrom('alerts')
    .select(['key', 'ending', 'outcome'])
    .where('resolved_at', 'is not', null)
    .orderBy('id')
    .execute();
export const shunnedHosts = async (ops: TestOperations) =>
  (await hostRecords(ops.ctx)).filter((host) => host.shunned_until !== null).map((host) => host.machine_id);
export const matching = (pattern: RegExp) => expect.stringMatching(pattern);

/** After `seconds`, the machines in `beating` send a heartbeat, and the monitor applies its rules once. */
export async function monitor(ops: TestOperations, seconds = 20, beating: { uuid: string }[] = []) {
  await ops.advance(seconds);
  await ops.heartbeat(beating);
  await watchMachines(ops.ctx);
  await killUnhealthy(ops.ctx);
  await enforceLimits(ops.ctx);
  await endContracts(ops.ctx);
}

/** Begins a run of the agent, which shows it the planner's proposal. */
export async function beginRun({ ctx }: TestOperations) {
  const { run, proposal } = await observe(ctx, { key: randomUUID(), trigger: 'manual' });
  return {
    proposal,
    /** Makes the proposed calls and ends the run. Answers with its actions. */
    async follow() {
      for (const { id } of proposal) await callTool(ctx, run, id);
      await commitRun(ctx, run, { kind: 'planned' });
      return (await listRuns(ctx, { limit: 1 }))[0].actions;
    },
    /** A call of the LLM's own choosing, by default at the operator's word. Answers with what the LLM is told. */
    async call(name: string, input = {}, { isInstructed = true } = {}) {
      const [open, settings] = [await findOpenRun(ctx.db, run), await readSettings(ctx)];
      const scope = {
        world: liveWorld(ctx, { ...mandateOf(open, settings, 'call'), isInstructed }),
        resultTokens: 2000,
      };
      const call = { id: 'call', name, arguments: { reason: 'for a test', ...input }, defect: null };
      return JSON.parse((await runTool(call, scope, [])).content);
    },
  };
}

export const runAgent = async (ops: TestOperations) => (await beginRun(ops)).follow();

/** Starts each call once those before it wait for a lock, while an instance's row is locked, and then frees the row. */
export async function race({ ctx }: TestOperations, { uuid }: { uuid: string }, ...calls: (() => Promise<unknown>)[]) {
  const blocked = sql`select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  const queue = vi.spyOn(LockQueue.prototype, 'enter');
  onTestFinished(() => queue.mockRestore());
  const waiting = async () =>
    (await blocked.execute(ctx.db)).rows.length +
    queue.mock.settledResults.filter(({ type }) => type === 'incomplete').length;
  const started = [];
  await ctx.db.transaction().execute(async (db) => {
    await sql`select 1 from instances where uuid = ${uuid} for update`.execute(db);
    for (const call of calls) {
      started.push(Promise.allSettled([call()]));
      await vi.waitFor(async () => expect(await waiting()).toBe(started.length), 30_000);
    }
  });
  return (await Promise.all(started)).flat();
}

/** What the instance's workflow does when its timer fires. */
export async function expire({ ctx }, { uuid }) {
  const { overdue, row } = await reviewTimeout(ctx, uuid);
  return overdue ? killOverdue(ctx, uuid, row.revision) : row;
}

/** The clock starts at the real time of day. After this, a test's next hours do not cross midnight UTC. */
export const startNextDay = (ops) => ops.advance((dayMs - (ops.ctx.clock.nowMs() % dayMs)) / 1000 + 60);
