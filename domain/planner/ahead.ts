import type { ScheduledChange } from '../schedule/times.js';
import type { Settings } from '../schemas/settings/index.js';
import { hourMs } from '../time.js';
import type { Need } from './goal.js';
import type { StartSpan } from './start-times.js';
import { tuning } from './tuning.js';

/** The time from one scheduled change until the next, and what is needed in it. Hours count from now. */
export interface Period extends Need {
  fromHours: number;
  toHours: number;
}

/** What the schedule makes of the present need. Without a schedule that is the same need, and no period is named. */
export interface NeedAhead {
  need: Need;
  /** The raise that machines are rented for now. */
  raise: Period | undefined;
  /** The raise that machines are kept for, which may be further off. */
  awaited: Period | undefined;
  /** The lowering that comes before a machine rented now would be running. */
  lowering: Period | undefined;
  /** Until the planner next begins to rent for a raise. */
  hoursUntilRenting: number | undefined;
  /** Until it begins to rent for more than this capacity. */
  hoursUntilOver(capacity: number): number | undefined;
}

export function periodsOf(
  changes: readonly ScheduledChange[],
  settings: Settings,
  nowMs: number,
  needUnder: (settings: Settings) => Need,
): [Period, ...Period[]] {
  const hoursUntil = (change: ScheduledChange | undefined): number =>
    change === undefined ? Infinity : Math.max(0, (Date.parse(change.at) - nowMs) / hourMs);
  let then = settings;
  const later = changes.map((change, index): Period => {
    then = { ...then, ...change.set };
    return { ...needUnder(then), fromHours: hoursUntil(change), toHours: hoursUntil(changes[index + 1]) };
  });
  return [{ ...needUnder(settings), fromHours: 0, toHours: hoursUntil(changes[0]) }, ...later];
}

const highest = (periods: readonly Period[], key: 'rate' | 'leastRate' | 'keepRate'): Period =>
  periods.reduce((best, period) => (period[key] > best[key] ? period : best));

/**
 * The times rest on past starts and not on today's offers, so that the agent's plan, the guard and the monitor, which
 * plan with and without offers, agree on the goal.
 */
export function needAhead(periods: [Period, ...Period[]], start: StartSpan, settings: Settings): NeedAhead {
  const [present] = periods;
  const noticeHours = Math.min(settings.agent_interval / 3600, tuning.longestNoticeHours);
  const leadHours = noticeHours + start.slowHours + tuning.secondTryShare * start.usualHours;
  const within = (hours: number): Period[] => periods.filter(({ fromHours }) => fromHours <= hours);

  const served = within(leadHours).filter(({ toHours }) => toHours > start.usualHours);
  const bought = highest(served, 'rate');
  // A machine that would have to be started again this soon costs less to keep.
  const kept = highest(within(leadHours + start.usualHours), 'keepRate');
  const awaited = kept === present ? undefined : kept;
  const fallsSoon = within(tuning.lastingHours).some(
    ({ keepRate }) => keepRate < tuning.lastingShare * present.keepRate,
  );
  const hoursUntilRenting = (period: Period | undefined): number | undefined =>
    period && Math.max(0, period.fromHours - leadHours);
  return {
    need: {
      rate: bought.rate,
      leastRate: highest(served, 'leastRate').leastRate,
      keepRate: kept.keepRate,
      isLasting: present.isLasting && awaited === undefined && !fallsSoon,
      isBlind: present.isBlind,
    },
    raise: bought.rate > present.rate ? bought : undefined,
    awaited,
    lowering: bought.rate < present.rate ? bought : undefined,
    hoursUntilRenting: hoursUntilRenting(
      periods.find(({ fromHours, rate }) => fromHours > leadHours && rate > bought.rate),
    ),
    hoursUntilOver: (capacity) => hoursUntilRenting(periods.slice(1).find(({ rate }) => rate > capacity)),
  };
}
