import { readEvents } from '../../adapters/postgres/events.js';
import { readLog } from '../../adapters/postgres/instance-logs.js';
import { toInstance } from '../../adapters/postgres/instances.js';
import { readCosts } from '../../adapters/postgres/ledger.js';
import type { Needs } from '../context.js';
import { checkHealth } from '../health/check.js';
import { findInstance } from '../instance/find.js';
import { hostRecords } from '../market/hosts.js';
import { fleetSnapshot, takeSnapshot } from '../planner/snapshot.js';
import { spendReport } from '../spend/report.js';
import type { Readers } from './tools/tool.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

const lastLogLines = 20;

/** What the tools read of the real fleet. A dry run reads the same. */
export function liveReaders(ctx: Deps): Readers {
  return {
    async look(withOffers) {
      const snapshot = await (withOffers ? takeSnapshot(ctx) : fleetSnapshot(ctx));
      return { snapshot, settings: snapshot.config };
    },
    hosts: () => hostRecords(ctx),
    health: (instance) => checkHealth(ctx, instance.uuid),
    spend: (query) => spendReport(ctx, query),
    async record(name) {
      const row = await findInstance(ctx, name);
      const cost = (await readCosts(ctx.db, [row.uuid], ctx.clock.now())).get(row.uuid);
      return {
        instance: toInstance(row),
        timeline: await readEvents(ctx.db, row.uuid),
        cost_usd: cost?.usd ?? 0,
        proofs_done: cost?.proofs ?? null,
        log: (await readLog(ctx.db, row.uuid, { tail: lastLogLines })).map(({ text }) => text),
      };
    },
  };
}
