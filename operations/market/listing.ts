import { listingFact } from '../../adapters/postgres/facts.js';
import { billingInstances, type InstanceRow, markBlameless } from '../../adapters/postgres/instances.js';
import { readMachines, saveMachines } from '../../adapters/postgres/machines.js';
import { isMostOfFleet } from '../../domain/health/failures.js';
import { isHeld } from '../../domain/instance/instance.js';
import { isStarting } from '../../domain/instance/lifecycle.js';
import { type Machine, ProviderError } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import { isFrozen } from '../budget/pauses.js';
import type { Context } from '../context.js';
import { endInstance } from '../instance/end.js';
import { readSettings } from '../settings.js';
import { transact } from '../transaction.js';
import { confirmLosses } from './losses.js';
import { followPrice } from './prices.js';
import { accountForUnowned } from './unowned.js';

const listingAlertKey = 'vast_listing';

/** Compares one whole listing with the instances. Without a whole listing it concludes nothing. */
export async function watchMachines(ctx: Context): Promise<void> {
  const settings = await readSettings(ctx);
  // Only a machine that was rented before the listing began can be missing from it.
  const rentedBefore = (await billingInstances(ctx.db)).filter((row) => row.vast_id !== null);
  const listing = await listOrWarn(ctx, settings);
  if (listing === null) return;

  const unmatched = new Map(listing.map((machine) => [machine.vastId, machine]));
  const missing = rentedBefore.filter((row) => row.vast_id !== null && !unmatched.has(row.vast_id));
  const seen = (await billingInstances(ctx.db)).flatMap((row) => {
    const machine = row.vast_id === null ? undefined : unmatched.get(row.vast_id);
    if (machine === undefined) return [];
    unmatched.delete(machine.vastId);
    return [{ row, uuid: row.uuid, machine }];
  });

  // The steepest rise comes last, so that it is the one that breaks the budget.
  const riseOf = ({ row, machine }: (typeof seen)[number]): number => (machine.dph ?? 0) - row.offer.dph;
  for (const { row, machine } of seen.toSorted((a, b) => riseOf(a) - riseOf(b))) await followPrice(ctx, row, machine);
  await saveMachines(ctx.db, seen, ctx.clock.now());
  const down = seen.filter(({ row, machine }) => machine.condition === 'down' && row.state !== 'killed');
  await endDownMachines(
    ctx,
    down.map(({ row }) => row),
    seen.length,
    settings,
  );
  await accountForUnowned(ctx, [...unmatched.values()]);
  await confirmLosses(ctx, missing, settings);
}

async function listOrWarn(ctx: Context, settings: Settings): Promise<Machine[] | null> {
  const now = ctx.clock.now();
  try {
    const listing = await ctx.market.list();
    await listingFact.write(ctx.db, { listed_at: now, failing_since: null });
    await resolveAlert(ctx, listingAlertKey);
    return listing;
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    const before = await listingFact.read(ctx.db);
    const failing_since = before?.failing_since ?? now;
    await listingFact.write(ctx.db, { listed_at: before?.listed_at ?? null, failing_since });
    const isKeyFault = error.kind === 'bad_key' || error.kind === 'wrong_account';
    if (before?.failing_since == null) ctx.log.warn(`Vast's listing failed, so nothing is concluded: ${error.message}`);
    if (isKeyFault || ctx.clock.nowMs() - Date.parse(failing_since) > 5 * settings.monitor_interval * 1000) {
      const message = `drover cannot see its machines, which still bill: ${error.message} Check with: drover doctor`;
      await raiseAlert(ctx, { key: listingAlertKey, severity: 'critical', message });
    }
    return null;
  }
}

/** A boot that stops never resumes. A machine that was running may come back, so it gets `offline_grace`. */
async function endDownMachines(
  ctx: Context,
  down: InstanceRow[],
  fleetSize: number,
  settings: Settings,
): Promise<void> {
  if (down.length === 0) return;
  if (isMostOfFleet(down.length, fleetSize))
    await markBlameless(
      ctx.db,
      down.map((row) => row.uuid),
    );
  const machines = await readMachines(
    ctx.db,
    down.map((row) => row.uuid),
  );
  const frozen = await isFrozen(ctx);
  for (const row of down) {
    const { down_since, status } = machines.get(row.uuid) ?? {};
    if (down_since == null || isHeld(row, ctx.clock.nowMs())) continue;
    const isInGrace = frozen || ctx.clock.nowMs() - Date.parse(down_since) < settings.offline_grace * 1000;
    if (!isStarting(row.state) && row.state !== 'draining' && isInGrace) continue;
    const ending = {
      cause: row.drain_cause ?? 'unhealthy',
      reason: `Vast shows it as ${JSON.stringify(status)}`,
      drain: false,
    };
    await transact(ctx, (tx) => endInstance(tx, row.uuid, ending));
  }
}
