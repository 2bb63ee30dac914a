import { instanceBy, instanceOfMachine } from '../../adapters/postgres/instances.js';
import { highestLostRunnerId } from '../../adapters/postgres/runner-ids.js';
import { marketLabel } from '../../domain/market/label.js';
import { isRentedOn, missingKey } from '../../domain/market/markets.js';
import { type Machine, type Provider, ProviderError } from '../../domain/market/provider.js';
import { sortLost } from '../../domain/takeover/lost.js';
import type { Adoptee, Takeover } from '../../domain/takeover/takeover.js';
import type { Needs } from '../context.js';
import { reviseUnknown } from '../market/unknown.js';
import { sortUnowned } from '../market/unowned.js';
import { readSettings } from '../settings.js';
import { takeOver } from './take-over.js';

type Deps = Needs<'dataDir' | 'fleet' | 'installation' | 'markets' | 'node' | 'webhook' | 'workload'>;

/**
 * The monitor may not have seen these yet, so a real takeover does first what it would do about them. A market that
 * gives no listing does not keep the others' machines from being adopted.
 */
async function listMachines(
  ctx: Deps,
  dryRun: boolean,
): Promise<{ machines: Machine[]; failures: Map<Provider, Error> }> {
  const machines: Machine[] = [];
  const failures = new Map<Provider, Error>();
  for (const market of ctx.markets.all) {
    try {
      const listing = await market.list();
      if (!dryRun) await reviseUnknown(ctx, { listed: (await sortUnowned(ctx, market, listing)).unknown });
      machines.push(...listing);
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      failures.set(market, error);
    }
  }
  return { machines, failures };
}

/** Takes over the machines under this fleet's name that the database does not know. */
export async function adoptLost(ctx: Deps, dryRun: boolean): Promise<Takeover> {
  const [{ machines, failures }, settings] = [await listMachines(ctx, dryRun), await readSettings(ctx)];
  const { adoptees: candidates, left } = sortLost(machines, ctx.fleet, settings);
  const warnings = [
    ...[...failures].map(([{ words }, { message }]) => `${words.title} was not looked at. ${ctx.redact(message)}`),
    ...ctx.markets.keyless
      .filter(({ name }) => isRentedOn(settings, name))
      .map((market) => `${market.words.title} was not looked at. ${missingKey(market)}.`),
  ];
  const isOurs = ({ machine, uuid }: Adoptee): boolean => machine.label === marketLabel({ ...ctx, uuid });
  const adoptees: Adoptee[] = [];
  let isOwnFleet = true;
  for (const each of candidates) {
    if (isOurs(each) && (await instanceBy(ctx.db, 'uuid', each.uuid)) !== null) continue;
    adoptees.push(each);
    // One that was adopted before may still have its old label.
    if (!isOurs(each) && (await instanceOfMachine(ctx.db, each.machine.offer.market, each.machine.id)) === null)
      isOwnFleet = false;
  }
  if (adoptees.length === 0) {
    const hasListing = failures.size < ctx.markets.all.length;
    for (const [{ name }, error] of failures) if (!hasListing || isRentedOn(settings, name)) throw error;
    return { dry_run: dryRun, machines: left, bad_hosts: 0, host_rates: 0, refusal: null, warnings };
  }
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
  return { ...takeover, warnings: [...takeover.warnings, ...warnings] };
}
