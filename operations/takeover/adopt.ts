import { instanceBy } from '../../adapters/postgres/instances.js';
import { highestLostRunnerId } from '../../adapters/postgres/runner-ids.js';
import { marketLabel } from '../../domain/market/label.js';
import type { Machine } from '../../domain/market/provider.js';
import { sortLost } from '../../domain/takeover/lost.js';
import type { Adoptee, Takeover } from '../../domain/takeover/takeover.js';
import type { Needs } from '../context.js';
import { reviseUnknown } from '../market/unknown.js';
import { sortUnowned } from '../market/unowned.js';
import { readSettings } from '../settings.js';
import { takeOver } from './take-over.js';

type Deps = Needs<'dataDir' | 'fleet' | 'installation' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** The monitor may not have seen these yet, so a real takeover does first what it would do about them. */
async function listMachines(ctx: Deps, dryRun: boolean): Promise<Machine[]> {
  const machines: Machine[] = [];
  for (const market of ctx.markets.all) {
    const listing = await market.list();
    if (!dryRun) await reviseUnknown(ctx, { listed: (await sortUnowned(ctx, market, listing)).unknown });
    machines.push(...listing);
  }
  return machines;
}

/** Takes over the machines under this fleet's name that the database does not know. */
export async function adoptLost(ctx: Deps, dryRun: boolean): Promise<Takeover> {
  const { adoptees: candidates, left } = sortLost(await listMachines(ctx, dryRun), ctx.fleet, await readSettings(ctx));
  const isOurs = ({ machine, uuid }: Adoptee): boolean => machine.label === marketLabel({ ...ctx, uuid });
  const adoptees: Adoptee[] = [];
  for (const each of candidates) {
    if (!isOurs(each) || (await instanceBy(ctx.db, 'uuid', each.uuid)) === null) adoptees.push(each);
  }
  if (adoptees.length === 0) {
    return { dry_run: dryRun, machines: left, bad_hosts: 0, host_rates: 0, refusal: null, warnings: [] };
  }
  const isOwnFleet = adoptees.every(isOurs);
  const takeover = await takeOver(ctx, {
    adoptees,
    left,
    source: isOwnFleet ? 'the time after the backup' : 'a lost installation',
    isOwnFleet,
    dryRun,
    badHosts: [],
    hostRates: [],
    highestRunnerId: await highestLostRunnerId(ctx.db),
  });
  if (!dryRun) await reviseUnknown(ctx, {});
  return takeover;
}
