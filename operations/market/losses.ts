import { listingFact } from '../../adapters/postgres/facts.js';
import { lockFleet, updateFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, recentInstances } from '../../adapters/postgres/instances.js';
import { readMachines } from '../../adapters/postgres/machines.js';
import { appliesTo } from '../../domain/budget/pauses.js';
import { forEachDespiteFailures } from '../../domain/errors.js';
import { findFleetFault, type Group } from '../../domain/health/fleet-fault.js';
import { isPoweredOff } from '../../domain/instance/interruptions.js';
import type { Provider } from '../../domain/market/provider.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { toIso } from '../../domain/time.js';
import { readPanicVictims } from '../budget/panic-victims.js';
import { pausesInForce, shareMarkedPanic } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { respondToMassLoss } from '../health/fleet-fault.js';
import { endInstance } from '../instance/end.js';
import { type Transaction, transact } from '../transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'webhook'>;

/** Look-ups are slow, so a pass makes only so many. The rest wait for the next. */
const lookUpsPerPass = 15;
/** This many machines that exist although they are not listed show that the listing is at fault. */
const enoughToDistrust = 3;

/** A machine that is missing from a listing is gone only when a direct look-up says so too. */
export async function confirmLosses(
  ctx: Deps,
  market: Provider,
  missing: readonly InstanceRow[],
  settings: Settings,
): Promise<void> {
  const live = missing.filter((row) => row.state !== 'killed');
  const suspects = inRandomOrder(await withoutNewcomers(ctx, live, settings));
  const gone: InstanceRow[] = [];
  let [asked, found] = [0, 0];
  try {
    await forEachDespiteFailures(suspects.slice(0, lookUpsPerPass), async (row) => {
      if (row.market_id === null || found >= enoughToDistrust) return;
      asked += 1;
      if ((await market.lookUp(row.market_id)) === null) gone.push(row);
      else found += 1;
    });
  } finally {
    // The sample speaks for those that had no turn. A look-up that failed says nothing of its machine.
    const probablyGone = found === 0 && gone.length * 2 > asked ? suspects.slice(asked) : [];
    if (gone.length > 0) await recordLosses(ctx, market, gone, [...gone, ...probablyGone], settings);
  }
}

/** `vanishing` are those that are gone, and those that probably are although no look-up has shown it yet. */
async function recordLosses(
  ctx: Deps,
  market: Provider,
  gone: readonly InstanceRow[],
  vanishing: readonly InstanceRow[],
  settings: Settings,
): Promise<void> {
  await shareMarkedPanic(ctx);
  await transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    const unseen = new Set((await listingFact(market.name).read(tx.db))?.unseen);
    const pauses = (await pausesInForce(ctx, tx.db))
      .filter((each) => appliesTo(each, market.name))
      .map(({ kind }) => kind);
    // Machines that were rented after a backup show that the fleet went on, and explain why older ones have gone.
    const isVictim = await readPanicVictims(tx.db, tx.clock.now());
    const isExplained = (uuid: string): boolean => isVictim(uuid) || (pauses.includes('unadopted') && unseen.has(uuid));
    const fault = findFleetFault(await lostLately(tx, market, vanishing, isExplained, settings));
    // The pause is committed with the kills, so that the agent cannot hear of them and buy the fleet again first.
    if (fault !== null) await respondToMassLoss(tx, market, fault);
    // A starting machine that cannot reach drover destroys itself.
    const isFleetWide = fault !== null || pauses.some((kind) => ['panic', 'mass_loss', 'node_url'].includes(kind));
    for (const { uuid, drain_cause } of gone) {
      // Nobody knows why one went while drover was away. After a restore, drover itself may have destroyed it.
      const when = unseen.has(uuid) ? ' while drover was away' : '';
      const reason = `it disappeared from ${market.words.title}${when}, and a direct look-up confirms that`;
      const change = { blameless: isFleetWide || unseen.has(uuid) };
      await endInstance(tx, uuid, {
        cause: drain_cause === 'manual' ? drain_cause : 'disappeared',
        reason,
        drain: false,
        change,
      });
    }
    if (gone.some(({ uuid }) => unseen.has(uuid))) await updateFleet(tx.db, { failures_forgiven_at: tx.clock.now() });
  });
}

/** So that the same few unlisted machines cannot hide a lost one pass after pass. */
function inRandomOrder<T>(items: readonly T[]): T[] {
  return items
    .map((item) => ({ item, place: Math.random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);
}

/** A market may take a while to show a new machine at all. */
async function withoutNewcomers(ctx: Deps, rows: InstanceRow[], settings: Settings): Promise<InstanceRow[]> {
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

/** The machines that have vanished within a few passes, among those that the fleet had at work on the market. */
async function lostLately(
  tx: Transaction,
  market: Provider,
  vanishing: readonly InstanceRow[],
  isExplained: (uuid: string) => boolean,
  settings: Settings,
): Promise<Group<InstanceRow>> {
  const now = tx.clock.nowMs();
  const windowStart = toIso(now - 3 * settings.monitor_interval * 1000);
  const uuids = new Set(vanishing.map((row) => row.uuid));
  const isLost = (row: InstanceRow): boolean =>
    row.killed_at === null ? uuids.has(row.uuid) : row.kill_cause === 'disappeared' && row.killed_at >= windowStart;
  const rows = (await recentInstances(tx.db, windowStart, 0)).filter(
    (row) => row.market === market.name && !isExplained(row.uuid) && !isPoweredOff(row),
  );
  const lost = rows.filter(isLost);
  // Replacements that were launched since the first loss do not make the fleet look larger.
  const firstLossAt = lost.map((row) => row.killed_at ?? toIso(now)).sort()[0] ?? toIso(now);
  const left = rows.filter(
    (row) => row.killed_at === null && row.market_id !== null && !isLost(row) && row.launched_at < firstLossAt,
  );
  return { failing: lost, size: lost.length + left.length };
}
