import { lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, markBlameless, recentInstances } from '../../adapters/postgres/instances.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { savePause } from '../../adapters/postgres/pauses.js';
import { isMostOfFleet } from '../../domain/health/failures.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { pausesInForce } from '../budget/pauses.js';
import type { Context } from '../context.js';
import { endInstance } from '../instance/end.js';
import { type Transaction, transact } from '../transaction.js';

/** Look-ups are slow, so a pass makes only so many. The rest wait for the next. */
const lookUpsPerPass = 15;
/** This many machines that exist although they are not listed show that the listing is at fault. */
const enoughToDistrust = 3;

/** A machine that is missing from a listing is gone only when a direct look-up says so too. */
export async function confirmLosses(ctx: Context, missing: readonly InstanceRow[], settings: Settings): Promise<void> {
  const suspects = await withoutNewcomers(
    ctx,
    missing.filter((row) => row.state !== 'killed'),
    settings,
  );
  const gone: InstanceRow[] = [];
  let found = 0;
  for (const row of inRandomOrder(suspects).slice(0, lookUpsPerPass)) {
    if (row.vast_id === null || found >= enoughToDistrust) break;
    if ((await ctx.market.lookUp(row.vast_id)) === null) gone.push(row);
    else found += 1;
  }
  if (gone.length === 0) return;

  const isPanic = (await pausesInForce(ctx)).some((pause) => pause.kind === 'panic');
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    // The pause is committed with the kills, so that the agent cannot hear of them and buy the fleet again first.
    await pauseIfMassLoss(tx, found === 0 ? suspects : gone, settings);
    for (const { uuid } of gone) {
      const reason = `it disappeared from Vast${isPanic ? ' after drover panic' : ''}, and a direct look-up confirms that`;
      const change = isPanic ? { blameless: true } : {};
      await endInstance(tx, uuid, { cause: 'disappeared', reason, drain: false, change });
    }
  });
}

/** So that the same few unlisted machines cannot hide a lost one pass after pass. */
function inRandomOrder<T>(items: readonly T[]): T[] {
  return items
    .map((item) => ({ item, place: Math.random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);
}

/** Vast may take a while to show a new machine at all. */
async function withoutNewcomers(ctx: Context, rows: InstanceRow[], settings: Settings): Promise<InstanceRow[]> {
  if (rows.length === 0) return rows;
  const listedBefore = await readMachines(
    ctx.db,
    rows.map((row) => row.uuid),
  );
  const waitLimitMs = Math.min(settings.settle_time, Math.max(10, 6 * settings.monitor_interval)) * 1000;
  return rows.filter(
    (row) =>
      listedBefore.has(row.uuid) || ctx.clock.nowMs() - Date.parse(row.create_sent_at ?? row.launched_at) > waitLimitMs,
  );
}

/** Somebody may have destroyed the fleet on purpose, and it must not be bought again behind their back. */
async function pauseIfMassLoss(tx: Transaction, vanishing: readonly InstanceRow[], settings: Settings): Promise<void> {
  const now = tx.clock.nowMs();
  const windowStart = toIso(now - 3 * settings.monitor_interval * 1000);
  const uuids = new Set(vanishing.map((row) => row.uuid));
  const isLost = (row: InstanceRow): boolean =>
    row.killed_at === null ? uuids.has(row.uuid) : row.kill_cause === 'disappeared' && row.killed_at >= windowStart;
  const rows = await recentInstances(tx.db, windowStart, 0);
  const lost = rows.filter(isLost);
  // Replacements that were launched since the first loss do not make the fleet look larger.
  const firstLossAt = lost.map((row) => row.killed_at ?? toIso(now)).sort()[0] ?? toIso(now);
  const left = rows.filter(
    (row) => row.killed_at === null && row.vast_id !== null && !isLost(row) && row.launched_at < firstLossAt,
  );
  const fleetSize = lost.length + left.length;
  if (!isMostOfFleet(lost.length, fleetSize)) return;
  await markBlameless(
    tx.db,
    lost.map((row) => row.uuid),
  );
  const reason = `${lost.length} of ${fleetSize} machines vanished from Vast at once`;
  await savePause(tx.db, { kind: 'mass_loss', reason, since: toIso(now), until: null });
}
