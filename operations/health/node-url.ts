import { askNodeUrl, isNodeApi } from '../../adapters/http/node-url.js';
import { nodeUrlFact } from '../../adapters/postgres/facts.js';
import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { removePauses, savePause } from '../../adapters/postgres/pauses.js';
import { lastHeartbeatAt } from '../../adapters/postgres/vitals.js';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { afterProbe, type NodeUrlRecord } from '../../domain/health/node-url.js';
import { nodePin } from '../../domain/instance/node-pin.js';
import { sameValue } from '../../domain/instance/spec.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { reachability } from '../monitor/presence.js';
import { transact } from '../transaction.js';

type Deps = Needs<'fleet' | 'node' | 'temporal' | 'webhook'>;

const alertKey = 'node_url';

async function probe(ctx: Deps, url: string, settings: Settings): Promise<string | null> {
  try {
    const answer = await askNodeUrl(url, nodePin(ctx.node.env, settings));
    return isNodeApi(answer) ? null : `something else answers there, with HTTP ${answer.slice(0, 3)}`;
  } catch (error) {
    return oneLine(ctx.redact(messageOf(error)), 200);
  }
}

const describe = ({ url, failing }: NodeUrlRecord): string =>
  `the node URL ${url} (DROVER_NODE_URL) does not lead to the node API: ${failing?.cause}`;

/** While the node URL is down nothing is launched, and no machine is killed for not reporting. */
export async function probeNodeUrl(ctx: Deps): Promise<void> {
  const { url } = ctx.node;
  if (url === null) return;
  const settings = await readSettings(ctx.db);
  const cause = await probe(ctx, url, settings);
  const heartbeatAt = cause === null ? null : await lastHeartbeatAt(ctx.db);
  const before = await nodeUrlFact.read(ctx.db);
  const heartbeatMs = heartbeatAt === null ? null : Date.parse(heartbeatAt);
  const record = afterProbe(before, { url, cause, heartbeatMs }, settings, ctx.clock.nowMs());
  if (!sameValue(before, record)) await store(ctx, record, before?.is_down ?? false);
  await warn(ctx, record, settings);
}

async function store(ctx: Deps, record: NodeUrlRecord, wasDown: boolean): Promise<void> {
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    await nodeUrlFact.write(tx.db, record);
    if (!record.is_down) await removePauses(tx.db, 'node_url');
    // Only as it goes down, so that `drover resume` can overrule it.
    else if (!wasDown) {
      await savePause(tx.db, { kind: 'node_url', reason: describe(record), since: tx.clock.now(), until: null });
    }
  });
  if (wasDown && !record.is_down) await ctx.singletons.nudgeAgent('machines can reach drover again');
}

async function warn(ctx: Deps, record: NodeUrlRecord, settings: Settings): Promise<void> {
  const fix = `Mend its ${ctx.node.tls === 'self' ? 'firewall or port forward' : 'proxy or tunnel'}, and check it with: drover doctor`;
  if (record.failing === null || record.probe === 'useless') {
    await resolveAlert(ctx, alertKey);
    return;
  }
  // A node API that is not running has an alert of its own.
  const { absent, sinceMs } = await reachability(ctx);
  if (absent.includes('api') || sinceMs > ctx.clock.nowMs() - 1000 * settings.monitor_interval) return;
  if (record.is_down) {
    const message = `Machines cannot reach drover, because ${describe(record)}. Nothing is launched, and no machine is killed for silence. ${fix}`;
    await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
  } else if (record.probe === 'untried' && (await hasWaitedForFirstMachine(ctx, settings))) {
    const message = `No machine has registered, and from here ${describe(record)}. That is harmless if this host cannot reach its own public address. ${fix}`;
    await raiseAlert(ctx, { key: alertKey, severity: 'warning', message });
  }
}

async function hasWaitedForFirstMachine(ctx: Deps, { load_timeout }: Settings): Promise<boolean> {
  const rented = (await billingInstances(ctx.db)).filter((row) => row.market_id !== null && row.killed_at === null);
  const isLate = (since: string): boolean => ctx.clock.nowMs() - Date.parse(since) > (load_timeout * 1000) / 3;
  return rented.every(({ state }) => state === 'loading') && rented.some(({ state_since }) => isLate(state_since));
}
