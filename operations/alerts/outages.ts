import type { Role } from '../../adapters/postgres/presence.js';
import { deleteProcess, listProcesses, pruneProcesses, saveProcess } from '../../adapters/postgres/processes.js';
import { outageClaimHolder } from '../../adapters/temporal/outage-claim.js';
import { cutOffPrefix, findOutages, notEnforced, type Outage, outageAfterMs } from '../../domain/alerts/outages.js';
import { minuteMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { workerSinceMs } from '../monitor/presence.js';
import { checkServers } from '../monitor/readiness.js';
import { closeOthers, raiseAlert } from './alerts.js';
import { DirectAlert } from './direct-alert.js';
import { PostgresOutage } from './postgres-outage.js';

type Deps = Needs<'embeddedDir' | 'fleet' | 'pager' | 'temporal' | 'webhook'>;

/** Two checks, with their waits for a server that does not answer. */
const heardForMs = 20_000;
const forgottenAfterMs = 10 * minuteMs;

/** Tells the operator when a part of drover stays down. A stalled workflow and a failing step raise their own alerts. */
export class OutageWatch {
  private readonly name: string;
  private readonly roles: Role[];
  private readonly disk: DirectAlert;
  private readonly postgres: PostgresOutage;
  /** When each outage that this process now sees is due for its alert: never again, once it has been raised. */
  private dueMs = new Map<string, number>();

  constructor(
    private readonly ctx: Deps,
    { roles, host, pid }: { roles: Role[]; host: string; pid: number },
  ) {
    this.name = ctx.redact(`${roles.join(' and ').replace('api', 'API')} on ${host.slice(0, 100)} (pid ${pid})`);
    this.roles = roles;
    this.disk = new DirectAlert(ctx, 'down:disk');
    this.postgres = new PostgresOutage(ctx, this.name);
  }

  async check(): Promise<void> {
    const { disk, postgres, temporal } = await checkServers(this.ctx);
    const canStore = disk === null && postgres === null;
    if (!canStore) this.dueMs.clear();
    // Side by side, so that a webhook that fails holds up nothing else.
    const results = await Promise.allSettled([
      disk === null ? this.disk.resolve() : this.disk.raise(`${disk}, so ${notEnforced}`),
      postgres === null ? this.postgres.noteSuccess() : this.postgres.noteFailure(postgres),
      canStore && this.compareWithOthers(temporal === null).then((outages) => this.store(outages)),
    ]);
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  /** A process that stops is no longer cut off, and leaves the reporting to the others. */
  async close(): Promise<void> {
    await Promise.allSettled([this.postgres.release(), deleteProcess(this.ctx.db, this.name)]);
  }

  private async compareWithOthers(reachesTemporal: boolean): Promise<Outage[]> {
    const { ctx, name, roles } = this;
    const nowMs = ctx.clock.nowMs();
    await saveProcess(ctx.db, { name, roles, seen_at: toIso(nowMs), reaches_temporal: reachesTemporal });
    await pruneProcesses(ctx.db, toIso(nowMs - forgottenAfterMs));
    const hasWorker = (await workerSinceMs(ctx)) !== null;
    const reporter = hasWorker || !reachesTemporal ? null : await outageClaimHolder(ctx.temporal).catch(() => null);
    const processes = (await listProcesses(ctx.db)).map((row) => ({
      name: row.name,
      isWorker: row.roles.includes('worker'),
      isHeard: nowMs - Date.parse(row.seen_at) <= heardForMs,
      reachesTemporal: row.reaches_temporal,
    }));
    this.postgres.place = processes.filter((each) => each.isHeard).findIndex((each) => each.name === name);
    return findOutages(processes, { hasWorker, reporter });
  }

  private async store(outages: Outage[]): Promise<void> {
    const nowMs = this.ctx.clock.nowMs();
    const uncovered = outages.filter((each) => !each.isCovered);
    this.dueMs = new Map(uncovered.map(({ key }) => [key, this.dueMs.get(key) ?? nowMs + outageAfterMs]));
    for (const { key, message } of uncovered) {
      if (nowMs < (this.dueMs.get(key) ?? nowMs)) continue;
      await raiseAlert(this.ctx, { key, severity: 'critical', message });
      this.dueMs.set(key, Number.POSITIVE_INFINITY);
    }
    const except = outages.map(({ key }) => key);
    await closeOthers(this.ctx, { prefix: 'down:', except }, async (key) => {
      if (!key.startsWith(cutOffPrefix)) return null;
      const name = key.slice(cutOffPrefix.length);
      return (await listProcesses(this.ctx.db)).some((each) => each.name === name)
        ? null
        : `The ${name} has stopped or crashed`;
    });
  }
}
