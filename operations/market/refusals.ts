import { fact } from '../../adapters/postgres/facts.js';
import { fleetSettings, lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, lockInstance } from '../../adapters/postgres/instances.js';
import { savePause, storedPauses } from '../../adapters/postgres/pauses.js';
import { oneLine } from '../../domain/format.js';
import type { RefusalKind } from '../../domain/market/provider.js';
import { minuteMs, toIso } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';
import { closeUnrented } from '../instance/rental-record.js';
import { type Transaction, transact } from '../transaction.js';
import { forgetOffer } from './quotes.js';

/** Creates refused since the last rental, and the pauses that they have caused. */
const streakFact = fact<{ refusals: number; pauses: number }>('refusal_streak');
const alertKey = 'create_refused';
const longestPauseMs = 15 * minuteMs;

/** How many in a row it takes to conclude that another offer would fare no better. */
const refusalsBeforePause: Record<RefusalKind, number> = { no_credit: 1, bad_key: 1, invalid: 3, taken: 10 };

const remedies: Record<RefusalKind, string> = {
  no_credit: 'Add credit on vast.ai, then run: drover resume',
  bad_key: 'Check the key with: drover doctor',
  invalid: 'Check image, env and disk_gb with: drover config get',
  taken: 'See what is on offer with: drover offers',
};

/** Frees the budget of a refused create, tells the agent why, and keeps it from asking again at once. */
export async function recordRefusal(
  ctx: Context,
  row: InstanceRow,
  why: RefusalKind,
  said: string,
): Promise<InstanceRow> {
  const reason = oneLine(ctx.redact(`Vast refused offer ${row.offer.offer_id}: ${said}`));
  if (why === 'taken' || why === 'invalid') await forgetOffer(ctx, row.offer.offer_id);
  const { closed, paused } = await transact(ctx, async (tx) => ({
    paused: await backOff(tx, why, reason),
    closed: await closeUnrented(tx, await lockInstance(tx.db, row.uuid), reason),
  }));
  if (paused) {
    const severity = why === 'taken' ? 'warning' : 'critical';
    await raiseAlert(ctx, {
      key: alertKey,
      severity,
      message: `${reason.replace(/\.$/, '')}. ${remedies[why]}`,
      expiresInMs: 2 * longestPauseMs,
    });
  }
  return closed;
}

async function backOff(tx: Transaction, why: RefusalKind, reason: string): Promise<boolean> {
  const settings = fleetSettings(await lockFleet(tx.db));
  const nowMs = tx.clock.nowMs();
  const { refusals, pauses } = (await streakFact.read(tx.db)) ?? { refusals: 0, pauses: 0 };
  const isPaused = (await storedPauses(tx.db, toIso(nowMs))).some((pause) => pause.kind === 'refused');
  const pausing = refusals + 1 >= refusalsBeforePause[why] && !isPaused;
  await streakFact.write(tx.db, { refusals: refusals + 1, pauses: pauses + Number(pausing) });
  if (!pausing) return false;
  const waitMs = Math.min(Math.max(3 * settings.monitor_interval, 2) * 1000 * 2 ** pauses, longestPauseMs);
  await savePause(tx.db, { kind: 'refused', reason, since: toIso(nowMs), until: toIso(nowMs + waitMs) });
  return true;
}

export async function endRefusals(ctx: Context): Promise<void> {
  if ((await streakFact.read(ctx.db)) === null) return;
  await streakFact.write(ctx.db, null);
  await resolveAlert(ctx, alertKey);
}
