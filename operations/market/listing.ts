import { listingFact } from '../../adapters/postgres/facts.js';
import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { saveMachines } from '../../adapters/postgres/machines.js';
import { forEachDespiteFailures } from '../../domain/errors.js';
import { isRentedOn, missingKey } from '../../domain/market/markets.js';
import { type Machine, type Provider, ProviderError } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { endAlert, keepAlerts, type NewAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import { expectSurvivors } from '../budget/panic-victims.js';
import type { Needs } from '../context.js';
import { readSettings } from '../settings.js';
import { acrossMarkets } from './across.js';
import { hasCaughtUp } from './catching-up.js';
import { followContract } from './contracts.js';
import { followImages } from './images.js';
import { followInterruptions } from './interruptions.js';
import { confirmLosses } from './losses.js';
import { followPrice } from './prices.js';
import { reviseUnknown } from './unknown.js';
import { lookUpUnlisted, reopenIfPresent, sortUnowned } from './unowned.js';

type Deps = Needs<'dataDir' | 'fleet' | 'installation' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

const compareListings = acrossMarkets(compareListing);

/** Every market with a key is listed, rented on or not, since it may hold machines that the database has lost. */
export async function watchMachines(ctx: Deps): Promise<void> {
  const settings = await readSettings(ctx);
  const withMachines = new Set((await billingInstances(ctx.db)).map(({ market }) => market));
  const unwatchable = ctx.markets.keyless.filter(({ name }) => withMachines.has(name));
  // With no key for any of them, `drover status` names that as what is missing.
  const unusable =
    ctx.markets.renting(settings).length === 0
      ? []
      : ctx.markets.keyless.filter(({ name }) => isRentedOn(settings, name));
  const alerts = unusable.map((market): NewAlert => {
    const message = `The setting markets names ${market.name}, but ${missingKey(market)}, so nothing is rented there. Set it and restart, or take it off with: drover config set markets=…`;
    return { key: `market_key:${market.name}`, severity: 'warning', message };
  });
  await keepAlerts(ctx, 'market_key:', alerts);
  await compareListings(ctx, [...ctx.markets.all, ...unwatchable]);
}

/** Compares one whole listing with the instances. Without a whole listing it concludes nothing. */
async function compareListing(ctx: Deps, market: Provider): Promise<void> {
  const settings = await readSettings(ctx);
  const readRented = async (): Promise<InstanceRow[]> =>
    (await billingInstances(ctx.db)).filter((row) => row.market === market.name && row.market_id !== null);
  // Only a machine that was rented before the listing began can be missing from it.
  const rentedBefore = await readRented();
  const before = await listingFact(market.name).read(ctx.db);
  const isAfterOutage = !(await hasCaughtUp(ctx, market));
  const noteSurvivors = await expectSurvivors(ctx.db);
  let listing = await listOrWarn(ctx, market, settings);
  // Creates are waiting for this one, and a listing can be wrongly empty.
  if (isAfterOutage && listing?.length === 0) listing = await listOrWarn(ctx, market, settings);
  if (listing === null) return;

  const unmatched = new Map<string | null, Machine>(listing.map((machine) => [machine.id, machine]));
  const missing = rentedBefore.filter((row) => !unmatched.has(row.market_id));
  const seen = (await readRented()).flatMap((row) => {
    const machine = unmatched.get(row.market_id);
    unmatched.delete(row.market_id);
    return machine === undefined ? [] : [{ row, uuid: row.uuid, machine }];
  });
  for (const { row, machine } of seen) {
    await followPrice(ctx, market, row, machine);
    await followContract(ctx, row, machine);
  }
  // Before they are saved, so that health cannot blame a host for such a machine being down.
  await followImages(ctx, market, seen);
  const earlier = new Map(rentedBefore.map((row) => [row.uuid, row]));
  const sightings = seen.map(({ row, machine }) => ({ row: earlier.get(row.uuid) ?? row, machine }));
  await followInterruptions(ctx, market, sightings, { settings, isAfterOutage });
  const listed_at = ctx.clock.now();
  await saveMachines(ctx.db, seen, listed_at);
  const elsewhere = (await billingInstances(ctx.db)).filter((row) => row.market !== market.name);
  const down = seen.filter(({ machine }) => machine.condition === 'down');
  await noteSurvivors([...missing, ...down, ...elsewhere].map(({ uuid }) => uuid));
  const unseen = missing.map(({ uuid }) => uuid).filter((uuid) => isAfterOutage || before?.unseen?.includes(uuid));
  const { unknown, returned } = await sortUnowned(ctx, market, [...unmatched.values()]);
  const stillUnknown = await reviseUnknown(ctx, { listed: unknown, unseen });
  // Only now, so that no create goes before the pause for an unknown machine is stored.
  await listingFact(market.name).write(ctx.db, { listed_at, failing_since: null, unseen });

  const listedIds = new Set(unknown.map(({ id }) => id));
  const unlisted = stillUnknown.filter((each) => each.market === market.name && !listedIds.has(each.id));
  const lookUps = [
    ...returned.map((row) => () => reopenIfPresent(ctx, market, row)),
    () => confirmLosses(ctx, market, missing, settings),
    () => lookUpUnlisted(ctx, market, unlisted),
  ];
  await forEachDespiteFailures(lookUps, (lookUp) => lookUp());
}

async function listOrWarn(ctx: Deps, market: Provider, settings: Settings): Promise<Machine[] | null> {
  const now = ctx.clock.now();
  const alertKey = `${market.name}_listing`;
  try {
    const listing = await market.list();
    await resolveAlert(ctx, alertKey);
    return listing;
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    const before = await listingFact(market.name).read(ctx.db);
    const failing_since = before?.failing_since ?? now;
    await listingFact(market.name).write(ctx.db, { listed_at: null, ...before, failing_since, failed_at: now });
    if (before?.failing_since == null) {
      ctx.log.warn(`${market.words.title}'s listing failed, so nothing is concluded: ${error.message}`);
    }
    const isKeyFault = error.kind === 'bad_key' || error.kind === 'wrong_account';
    const hasMachines = (await billingInstances(ctx.db)).some((row) => row.market === market.name);
    if (!hasMachines && !isRentedOn(settings, market.name)) {
      await endAlert(ctx, alertKey, `The fleet no longer uses ${market.words.title}`);
    } else if (isKeyFault || ctx.clock.nowMs() - Date.parse(failing_since) > 5 * settings.monitor_interval * 1000) {
      const message = `drover cannot see its machines on ${market.words.title}${hasMachines ? ', which still bill' : ''}: ${error.message} Check with: drover doctor`;
      await raiseAlert(ctx, { key: alertKey, severity: 'critical', message });
    }
    return null;
  }
}
