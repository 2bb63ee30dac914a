import { z } from 'zod';
import { arrivalBucketSeconds } from '../../domain/demand/demand.js';
import { dayMs, hourMs, minuteMs } from '../../domain/time.js';
import type { Query } from './connection.js';
import { proofTasks } from './queue.js';

const weekMinutes = (7 * dayMs) / minuteMs;
const bucketMinutes = arrivalBucketSeconds / 60;
/** Nodes stamp rows with their own clocks and commit them late, so each reading counts this much of the past again. */
const unsettledMs = 15 * minuteMs;

const minuteOf = (ms: number): number => Math.floor(ms / minuteMs);
const proverCount = z.object({ address: z.string(), completed: z.number(), failed: z.number() });
export type ProverCount = z.infer<typeof proverCount>;

/** What earlier readings counted. Nothing prunes Curio's history, so only the first reading goes back a week. */
export const historyMark = z.object({
  readAtMs: z.number(),
  /** Arrivals in each minute, ending with that of `readAtMs`. */
  arrivalsByMinute: z.array(z.number()),
  /** The attempts already counted that ended within `unsettledMs` of `readAtMs`. */
  unsettled: z.array(proverCount),
});
export type HistoryMark = z.infer<typeof historyMark>;

export interface History {
  arrivals: number[];
  /** Attempts that ended since the mark, by node. */
  counts: ProverCount[];
  lastHour: { completed: number; failed: number };
  mark: HistoryMark;
}

export async function readHistory(query: Query, nowMs: number, mark: HistoryMark | undefined): Promise<History> {
  const usable = mark !== undefined && mark.readAtMs <= nowMs && nowMs - mark.readAtMs < 6 * dayMs ? mark : undefined;
  const arrivalsByMinute = await readArrivals(query, nowMs, usable);
  const { unsettled, ...attempts } = await readAttempts(query, nowMs, usable);
  return { arrivals: inBuckets(arrivalsByMinute), ...attempts, mark: { readAtMs: nowMs, arrivalsByMinute, unsettled } };
}

async function readArrivals(query: Query, nowMs: number, mark: HistoryMark | undefined): Promise<number[]> {
  const now = minuteOf(nowMs);
  const from =
    mark === undefined
      ? Math.max(await firstMinute(query, nowMs), now - weekMinutes + 1)
      : minuteOf(mark.readAtMs - unsettledMs);
  // A task counts once: as a success, while it is still queued, or else as one that failed for good.
  const rows = await query<{ minute: number; tasks: number }>(
    `SELECT floor(date_part('epoch', posted) / 60)::int AS minute, count(*)::int AS tasks FROM (
         SELECT posted FROM harmony_task_history WHERE work_end >= $2 AND posted >= $2 AND name = ANY($1) AND result
       UNION ALL
         SELECT posted_time FROM harmony_task WHERE posted_time >= $2 AND name = ANY($1)
       UNION ALL
         SELECT min(posted) FROM harmony_task_history h
          WHERE work_end >= $2 AND posted >= $2 AND name = ANY($1) AND NOT result
            AND NOT EXISTS (SELECT 1 FROM harmony_task t WHERE t.id = h.task_id)
            AND NOT EXISTS (SELECT 1 FROM harmony_task_history s
                             WHERE s.task_id = h.task_id AND s.work_end >= $2 AND s.result)
          GROUP BY task_id
     ) arrived GROUP BY 1`,
    [proofTasks, new Date(from * minuteMs)],
  );
  const recent = new Array<number>(now - from + 1).fill(0);
  for (const { minute, tasks } of rows) {
    const index = Math.min(minute, now) - from;
    recent[index] = (recent[index] ?? 0) + tasks;
  }
  const settled = mark?.arrivalsByMinute.slice(0, from - minuteOf(mark.readAtMs) - 1) ?? [];
  return [...settled, ...recent].slice(-weekMinutes);
}

/** Where the cluster's records begin. The time before that is unknown, not quiet. */
async function firstMinute(query: Query, nowMs: number): Promise<number> {
  const [row] = await query<{ at: Date | null }>(
    `SELECT least((SELECT min(posted) FROM (SELECT posted FROM harmony_task_history ORDER BY work_end LIMIT 1000) h),
                  (SELECT min(posted_time) FROM harmony_task)) AS at`,
  );
  return minuteOf(Math.min(row?.at?.getTime() ?? nowMs, nowMs));
}

function inBuckets(byMinute: readonly number[]): number[] {
  const buckets: number[] = [];
  for (let end = byMinute.length; end > 0; end -= bucketMinutes) {
    buckets.push(byMinute.slice(Math.max(0, end - bucketMinutes), end).reduce((sum, tasks) => sum + tasks, 0));
  }
  return buckets.reverse();
}

interface AttemptRow {
  address: string;
  result: boolean;
  since_mark: number;
  unsettled: number;
  last_hour: number;
}

async function readAttempts(
  query: Query,
  nowMs: number,
  mark: HistoryMark | undefined,
): Promise<Pick<History, 'counts' | 'lastHour'> & { unsettled: ProverCount[] }> {
  const hourAgoMs = nowMs - hourMs;
  const markMs = mark === undefined ? hourAgoMs : mark.readAtMs - unsettledMs;
  const rows = await query<AttemptRow>(
    `SELECT completed_by_host_and_port AS address, result,
            count(*) FILTER (WHERE work_end > $3)::int AS since_mark,
            count(*) FILTER (WHERE work_end > $4)::int AS unsettled,
            count(*) FILTER (WHERE work_end > $5)::int AS last_hour
       FROM harmony_task_history
      WHERE work_end > $2 AND name = ANY($1) AND (result OR err IS DISTINCT FROM 'preempted')
      GROUP BY 1, 2`,
    [proofTasks, ...[Math.min(markMs, hourAgoMs), markMs, nowMs - unsettledMs, hourAgoMs].map((ms) => new Date(ms))],
  );
  const total = (some: AttemptRow[], column: 'since_mark' | 'unsettled' | 'last_hour') => {
    const sum = (result: boolean): number => some.reduce((n, row) => n + (row.result === result ? row[column] : 0), 0);
    return { completed: sum(true), failed: sum(false) };
  };
  const nodes = [...new Set(rows.map((row) => row.address))].map((address) => ({
    address,
    own: rows.filter((row) => row.address === address),
    counted: mark?.unsettled.find((each) => each.address === address) ?? { completed: 0, failed: 0 },
  }));
  return {
    lastHour: total(rows, 'last_hour'),
    unsettled: nodes.map(({ address, own }) => ({ address, ...total(own, 'unsettled') })),
    counts: nodes.map(({ address, own, counted }) => {
      const { completed, failed } = total(own, 'since_mark');
      return {
        address,
        completed: Math.max(0, completed - counted.completed),
        failed: Math.max(0, failed - counted.failed),
      };
    }),
  };
}
