import type { Db } from '../../adapters/postgres/database.js';
import { marketFact } from '../../adapters/postgres/facts.js';
import { lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { removePauses, savePause, storedPauses } from '../../adapters/postgres/pauses.js';
import { backOffMs, type CreateFailure, deservesAlert, type RefusalStreak } from '../../domain/budget/back-off.js';
import { appliesTo } from '../../domain/budget/pauses.js';
import { oneLine } from '../../domain/format.js';
import { marketNames } from '../../domain/market/markets.js';
import { isStock } from '../../domain/market/offer.js';
import type { MarketWords, RefusalKind } from '../../domain/market/provider.js';
import { minuteMs, toIso } from '../../domain/time.js';
import { marketAlertKey } from '../../domain/views/released.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { closeUnrented } from '../instance/rental-record.js';
import { type Transaction, transact } from '../transaction.js';
import { retryUnpulledOffers } from './images.js';
import { forgetOffer } from './quotes.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

const streakFact = marketFact<RefusalStreak>('refusal_streak');
const alertKeyOf = (market: string): string => marketAlertKey(market, 'create_refused');

/** For how many passes of the monitor a type that had no capacity is passed over. */
const soldOutPasses = 15;

const remedies = ({ site }: MarketWords): Record<CreateFailure, string> => ({
  unanswered: 'Check the connection with: drover doctor',
  no_credit: `Add credit on ${site}, then run: drover resume`,
  bad_key: 'Check the key with: drover doctor',
  account: 'drover tries again after a wait, or at once after: drover resume',
  invalid: 'If that is about the request, check image, env and disk_gb with: drover config get',
  taken: 'See what is on offer with: drover offers',
});

/** Frees the budget of a refused create, tells the agent why, and keeps it from asking again at once. */
export async function recordRefusal(ctx: Deps, row: InstanceRow, why: RefusalKind, said: string): Promise<InstanceRow> {
  const { words } = ctx.markets.named(row.market);
  const offer = `offer ${row.offer.offer_id}`;
  const lead = why === 'bad_key' ? `The key kept ${offer} from being rented` : `${words.title} refused ${offer}`;
  const reason = oneLine(ctx.redact(`${lead}: ${said}`), 800);
  // Stock comes back within minutes, and a single offer that is taken does not.
  const { monitor_interval } = await readSettings(ctx.db);
  const forMs = why === 'taken' && isStock(row.offer) ? soldOutPasses * monitor_interval * 1000 : undefined;
  if (why === 'taken' || why === 'invalid') await forgetOffer(ctx, row.offer.offer_id, forMs);
  return transact(ctx, async (tx) => {
    await lockFleet(tx.db);
    await countFailedCreate(ctx, tx, row, why, reason);
    return closeUnrented(tx, await lockInstance(tx.db, row.uuid), 'rent_failed', reason);
  });
}

/** The one back-off from a market whose creates fail. Hold the fleet's lock. drover's own withdrawals do not count. */
export async function countFailedCreate(
  ctx: Deps,
  tx: Transaction,
  row: InstanceRow,
  why: CreateFailure,
  reason: string,
): Promise<void> {
  const nowMs = tx.clock.nowMs();
  const { market } = row;
  const before = (await streakFact(market).read(tx.db)) ?? { refusals: 0, pauses: 0 };
  const streak = { ...before, refusals: before.refusals + 1 };
  const isPaused = (await storedPauses(tx.db, toIso(nowMs))).some(
    (pause) => pause.kind === 'refused' && appliesTo(pause, market),
  );
  const waitMs = isPaused ? null : backOffMs(why, streak, await readSettings(tx.db));
  await streakFact(market).write(tx.db, { ...streak, pauses: streak.pauses + Number(waitMs !== null) });
  if (waitMs !== null)
    await savePause(tx.db, { kind: 'refused', market, reason, since: toIso(nowMs), until: toIso(nowMs + waitMs) });
  if (!deservesAlert(why, streak)) return;
  const message = `${reason.replace(/\.$/, '')}. ${remedies(ctx.markets.named(row.market).words)[why]}`;
  const severity = why === 'taken' ? 'warning' : 'critical';
  await raiseAlert(ctx, { key: alertKeyOf(market), severity, message, expiresInMs: 30 * minuteMs }, tx.db);
}

async function forgetStreak(db: Db, market: string): Promise<void> {
  if ((await streakFact(market).read(db)) !== null) await streakFact(market).write(db, null);
}

/** Ends the back-off of one market or of all, and lets the next start short again. True if launches were waiting for it. */
export async function forgiveRefusals(db: Db, market?: string): Promise<boolean> {
  for (const name of market === undefined ? marketNames : [market]) await forgetStreak(db, name);
  if (market === undefined) await retryUnpulledOffers(db);
  return (await removePauses(db, market === undefined ? 'refused' : { kind: 'refused', market })).length > 0;
}

/** After a rental. The alert may be open without a streak, because `drover resume` or a top-up has ended that. */
export async function endRefusals(ctx: Deps, market: string): Promise<void> {
  await forgetStreak(ctx.db, market);
  await resolveAlert(ctx, alertKeyOf(market));
}
