import { formatDph, formatUsd, plural } from '../format.js';
import type { Settings } from '../schemas/settings/index.js';
import { billedHours, peakDailyUsd } from './daily-spend.js';
import type { LimitUsage } from './usage.js';

/** What a limit leaves for further launches. A part that is left out is not bounded by it. */
export interface Headroom {
  dph?: number;
  /** What each dollar of a download takes of `dph`. */
  dphPerDownloadUsd?: number;
  machines?: number;
  bids?: number;
  launches?: number;
}

/** What happens beyond a limit. One that sheds machines also refuses launches. */
type Enforcement = 'shed' | 'refuse_launch' | 'refuse_stop';

interface Limit {
  beyond: Enforcement;
  used(usage: LimitUsage, settings: Settings): number;
  headroom(usage: LimitUsage, limit: number, settings: Settings): Headroom;
  /** Completes "the fleet costs…" or "…would bring the fleet to". */
  describe(used: number): string;
  format(limit: number): string;
  /** The least value of the setting that allows this much. */
  roundUp(used: number): number;
}

/** The tightest of the windows decides. */
function dailyHeadroom(usage: LimitUsage, limit: number, settings: Settings): Headroom {
  const rooms = usage.windows.map((window) => {
    const hours = Math.max(1e-6, billedHours(window, settings));
    return { dph: (limit - window.sunkUsd - usage.addedDownloadUsd) / hours - usage.dph, dphPerDownloadUsd: 1 / hours };
  });
  return rooms.reduce((a, b) => (b.dph < a.dph ? b : a), { dph: Number.POSITIVE_INFINITY, dphPerDownloadUsd: 0 });
}

const counted = { format: String, roundUp: Math.ceil };

const table = {
  max_dph: {
    beyond: 'shed',
    used: ({ dph }) => dph,
    headroom: ({ dph }, limit) => ({ dph: limit - dph }),
    describe: formatDph,
    format: formatUsd,
    roundUp: (dph) => Math.ceil(dph * 100 - 1e-8) / 100,
  },
  max_instances: {
    beyond: 'shed',
    used: ({ instances }) => instances,
    headroom: ({ instances }, limit) => ({ machines: limit - instances }),
    describe: (count) => plural(count, 'machine'),
    ...counted,
  },
  max_bid_instances: {
    beyond: 'shed',
    used: ({ bids }) => bids,
    headroom: ({ bids }, limit) => ({ bids: limit - bids }),
    describe: (count) => plural(count, 'bid'),
    ...counted,
  },
  max_parked: {
    beyond: 'shed',
    used: ({ parked }) => parked,
    headroom: () => ({}),
    describe: (count) => plural(count, 'parked machine'),
    ...counted,
  },
  max_launches_per_hour: {
    beyond: 'refuse_launch',
    used: ({ launchesLastHour }) => launchesLastHour,
    headroom: ({ launchesLastHour }, limit) => ({ launches: limit - launchesLastHour }),
    describe: (count) => `${plural(count, 'rental')} in an hour`,
    ...counted,
  },
  max_usd_per_day: {
    beyond: 'shed',
    used: ({ windows, dph, addedDownloadUsd }, settings) => peakDailyUsd(windows, dph, addedDownloadUsd, settings),
    headroom: dailyHeadroom,
    describe: (usd) => `${formatUsd(usd)} in 24 hours`,
    format: formatUsd,
    roundUp: Math.ceil,
  },
  max_stops_per_hour: {
    beyond: 'refuse_stop',
    used: ({ shortStopsLastHour }) => shortStopsLastHour,
    headroom: () => ({}),
    describe: (count) => `${plural(count, 'stop')} below the goal in an hour`,
    ...counted,
  },
} satisfies Partial<Record<keyof Settings, Limit>>;

export type LimitKey = keyof typeof table;

/** Every limit, by its setting. Admission, the check before a create, shedding, plans and previews all read this. */
export const limits: Record<LimitKey, Limit> = table;

const limitKeys = Object.keys(limits) as LimitKey[];

/** Sums of prices carry rounding errors far below a cent. */
export const exceeds = (usd: number, limitUsd: number): boolean => usd > limitUsd + 1e-9;

export interface Breach {
  limit: LimitKey;
  used: number;
  /** `$9.10/h, over max_dph $8.00`. */
  text: string;
}

/** The limits of these kinds that the usage is beyond, in the order of the table. */
export function findBreaches(usage: LimitUsage, settings: Settings, ...kinds: Enforcement[]): Breach[] {
  const breaches: Breach[] = [];
  for (const limit of limitKeys) {
    const [row, value] = [limits[limit], settings[limit]];
    if (value === null || !kinds.includes(row.beyond)) continue;
    const used = row.used(usage, settings);
    if (!exceeds(used, value)) continue;
    breaches.push({ limit, used, text: `${row.describe(used)}, over ${limit} ${row.format(value)}` });
  }
  return breaches;
}

/** The first limit that a step from one usage to another leaves the fleet beyond. One that it takes nothing of is no bar. */
export function findBreachBy(before: LimitUsage, after: LimitUsage, settings: Settings): Breach | undefined {
  return findBreaches(after, settings, 'shed', 'refuse_launch').find(
    ({ limit, used }) => used > limits[limit].used(before, settings),
  );
}

/** What all the limits together leave. */
export function headroom(usage: LimitUsage, settings: Settings): Required<Headroom> {
  const unbounded = Number.POSITIVE_INFINITY;
  const least = { dph: unbounded, dphPerDownloadUsd: 0, machines: unbounded, bids: unbounded, launches: unbounded };
  for (const key of limitKeys) {
    const value = settings[key];
    const room = value === null ? {} : limits[key].headroom(usage, value, settings);
    const { dph = unbounded, dphPerDownloadUsd = 0 } = room;
    if (dph < least.dph) Object.assign(least, { dph, dphPerDownloadUsd });
    for (const part of ['machines', 'bids', 'launches'] as const)
      least[part] = Math.min(least[part], room[part] ?? unbounded);
  }
  return least;
}

/** Whether a change of settings may leave the fleet beyond a limit that sheds. A longer drain costs more of a day. */
export function lowersLimit(before: Settings, after: Settings): boolean {
  const isLower = (key: LimitKey): boolean =>
    (after[key] ?? Number.POSITIVE_INFINITY) < (before[key] ?? Number.POSITIVE_INFINITY);
  const drainsLonger = after.max_usd_per_day !== null && after.drain_timeout > before.drain_timeout;
  return drainsLonger || limitKeys.some((key) => limits[key].beyond === 'shed' && isLower(key));
}
