import { mostAttempts } from '../../adapters/postgres/alert-deliveries.js';
import { openAlerts } from '../../adapters/postgres/alerts.js';
import { fact, listingFact } from '../../adapters/postgres/facts.js';
import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { receivers, receiverVariables } from '../../domain/alerts/receivers.js';
import { messageOf } from '../../domain/errors.js';
import { marketTitle } from '../../domain/market/markets.js';
import { dayMs } from '../../domain/time.js';
import { agentFailingAlertKey } from '../agent/commit.js';
import type { Needs } from '../context.js';
import { usableMarkets } from '../market/usable.js';
import { choreAlertPrefix } from '../monitor/chores.js';
import { lastPassId, troubleWithPasses } from '../monitor/pass-records.js';
import { reachability } from '../monitor/presence.js';
import { stalledFact } from '../monitor/stalls.js';
import { transact } from '../transaction.js';
import { raiseAlert, resolveAlert } from './alerts.js';

type Deps = Needs<'deadman' | 'fleet' | 'markets' | 'pager' | 'temporal' | 'webhook'>;

/** The last pass of the monitor that a process has taken on. */
const turnFact = fact<{ pass: number; atMs: number }>('deadman_turn');
/** Why the last call was withheld, and how many calls in a row have failed. */
const resultFact = fact<{ withheld: string | null; failures: number }>('deadman_result');
const alertKey = 'deadman';
const failuresBeforeAlert = 3;

/** One process gets each pass. A change of settings starts a pass early, which earns no call of its own. */
async function takeTurn(ctx: Deps): Promise<boolean> {
  const [pass, last] = [await lastPassId(ctx.db), await turnFact.read(ctx.db)];
  if (pass === null || pass === last?.pass) return false;
  const atMs = ctx.clock.nowMs();
  if (Math.abs(atMs - (last?.atMs ?? 0)) < ((await readSettings(ctx.db)).monitor_interval * 1000) / 2) return false;
  return transact(ctx, async ({ db }) => {
    await lockFleet(db);
    if ((await turnFact.read(db))?.atMs !== last?.atMs) return false;
    await turnFact.write(db, { pass, atMs });
    return true;
  });
}

/** What keeps drover from doing its job, if anything. A fleet that is merely short or paused has alerts to say so. */
async function findTrouble(ctx: Deps): Promise<string | null> {
  const [absent] = (await reachability(ctx)).absent;
  if (absent === 'node_url') return 'the node URL does not answer';
  if (absent !== undefined) return `no ${absent === 'api' ? 'node API' : absent} is up`;
  const [stalled] = (await stalledFact.read(ctx.db)) ?? [];
  if (stalled !== undefined) return `the workflow ${stalled.workflowId} has stalled`;
  if ((await openAlerts(ctx.db, { key: agentFailingAlertKey })).length > 0) return "the agent's runs fail";
  const needed = new Set((await billingInstances(ctx.db)).map(({ market }) => market));
  for (const { name } of await usableMarkets(ctx, await readSettings(ctx.db))) needed.add(name);
  for (const name of needed) {
    if ((await listingFact(name).read(ctx.db))?.failing_since != null) return `${marketTitle(name)}'s listing fails`;
  }
  for (const to of receivers) {
    if (ctx[to] !== null && (await mostAttempts(ctx.db, to)) > 1) return `alerts do not reach ${receiverVariables[to]}`;
  }
  const [chore] = await openAlerts(ctx.db, { prefix: choreAlertPrefix, except: [] });
  if (chore !== undefined) return `drover cannot ${chore.key.slice(choreAlertPrefix.length)}`;
  return troubleWithPasses(ctx, (await readSettings(ctx.db)).monitor_interval * 1000);
}

/** Calls DEADMAN_URL once for each pass of the monitor, across all processes, while drover does its job. */
export async function tendDeadman(ctx: Deps): Promise<void> {
  if (ctx.deadman === null || !(await takeTurn(ctx))) return;
  const before = (await resultFact.read(ctx.db)) ?? { withheld: null, failures: 0 };
  const withheld = await findTrouble(ctx);
  if (withheld !== null) {
    if (withheld !== before.withheld) ctx.log.warn(`DEADMAN_URL is not called, because ${withheld}`);
    return resultFact.write(ctx.db, { ...before, withheld });
  }
  const problem = await ctx.deadman.ping().then(() => null, messageOf);
  const failures = problem === null ? 0 : before.failures + 1;
  await resultFact.write(ctx.db, { withheld, failures });
  if (problem === null) await resolveAlert(ctx, alertKey);
  else if (failures >= failuresBeforeAlert) {
    const message = `${problem} If the address is wrong, nothing will notice when drover stops. Check with: drover doctor`;
    await raiseAlert(ctx, { key: alertKey, severity: 'warning', message, expiresInMs: dayMs });
  }
}
