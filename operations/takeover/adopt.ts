import { instanceBy, pageOfInstances } from '../../adapters/postgres/instances.js';
import { marketLabel } from '../../domain/market/label.js';
import { sortLost } from '../../domain/takeover/lost.js';
import type { Adoptee, Takeover } from '../../domain/takeover/takeover.js';
import type { Needs } from '../context.js';
import { readSettings } from '../settings.js';
import { takeOver } from './take-over.js';

type Deps = Needs<'dataDir' | 'fleet' | 'installation' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** The lost runner ids are unknown. They counted up from 1 or from a backup's last, so new ones start far beyond. */
const runnerIdGap = 3000;

/** This installation's own machines need nothing, a launch whose create is still unanswered among them. */
async function isOurs(ctx: Deps, { machine, uuid }: Adoptee): Promise<boolean> {
  return machine.label === marketLabel({ ...ctx, uuid }) && (await instanceBy(ctx.db, 'uuid', uuid)) !== null;
}

/** Takes over the machines under this fleet's name that the database does not know. */
export async function adoptLost(ctx: Deps, dryRun: boolean): Promise<Takeover> {
  const machines = (await Promise.all(ctx.markets.all.map((market) => market.list()))).flat();
  const { adoptees: candidates, left } = sortLost(machines, ctx.fleet, await readSettings(ctx));
  const adoptees: Adoptee[] = [];
  for (const candidate of candidates) if (!(await isOurs(ctx, candidate))) adoptees.push(candidate);
  if (adoptees.length === 0) {
    return { dry_run: dryRun, machines: left, bad_hosts: 0, host_rates: 0, refusal: null, warnings: [] };
  }
  const [newest] = await pageOfInstances(ctx.db, { limit: 1 });
  return takeOver(ctx, {
    adoptees,
    left,
    source: 'a lost installation',
    dryRun,
    badHosts: [],
    hostRates: [],
    highestRunnerId: (newest?.runner_id ?? 0) + runnerIdGap,
  });
}
