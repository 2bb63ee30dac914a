import { formatUsd, formatUsdEach } from '../format.js';
import { currentDph, type Instance } from '../instance/instance.js';
import { isStarting } from '../instance/lifecycle.js';
import { sumOf } from '../planner/statistics.js';
import { dayMs, hourMs } from '../time.js';
import { unitWords } from '../unit.js';
import { describeEarnings } from './earnings.js';
import { startOfDayMs } from './period.js';
import type { SpendFigures } from './report.js';

/** With more of a day's spend uncounted, its margin says too little. */
const mostUncountedShare = 0.1;

/** A day on which machines only started, or were only parked, has not failed to earn. */
export function isLoss({ margin_usd, uncounted_usd = 0, usd, proofs, wasted_usd }: SpendFigures): boolean {
  const hasTried = proofs !== null || wasted_usd > 0;
  return hasTried && (margin_usd ?? 0) < 0 && uncounted_usd <= mostUncountedShare * usd;
}

/**
 * Whether today's loss is there to stay: the fleet has had `patienceMs` of the day to work, no machine is starting, and
 * even at its full rate until midnight it would not earn the loss back.
 */
export function isLossCertain(
  today: SpendFigures,
  billing: readonly Instance[],
  { price, patienceMs, nowMs }: { price: number; patienceMs: number; nowMs: number },
): boolean {
  const running = billing.filter(({ state }) => state === 'running');
  const hasWorked = running.some(
    ({ state_since }) => nowMs - Math.max(Date.parse(state_since), startOfDayMs(nowMs)) >= patienceMs,
  );
  if (!hasWorked || !isLoss(today) || billing.some(({ state }) => isStarting(state))) return false;
  const rate = sumOf(running, (each) => Math.max(each.bench_rate ?? 0, each.observed_rate ?? 0));
  const hoursLeft = (startOfDayMs(nowMs) + dayMs - nowMs) / hourMs;
  return (today.margin_usd ?? 0) + hoursLeft * (rate * price - sumOf(running, currentDph)) < 0;
}

export function describeLoss(day: string, figures: SpendFigures, price: number, unit: string, isOver: boolean): string {
  const { one, many } = unitWords(unit);
  const loss = formatUsd(-(figures.margin_usd ?? 0));
  const head = isOver
    ? `The fleet lost ${loss} on ${day}`
    : `The fleet has lost ${loss} so far on ${day}, and cannot earn that back by midnight UTC`;
  const done = `${figures.proofs ?? 0} ${figures.proofs === 1 ? one : many} at ${formatUsdEach(price)}`;
  const detail = `${formatUsd(figures.usd)} spent, ${done}, ${describeEarnings(figures, unit)}`;
  return `${head}: ${detail}. See each machine with: drover spend --from ${day} --to ${day} --by instance`;
}
