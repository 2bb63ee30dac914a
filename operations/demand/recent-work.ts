import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import type { Interval } from '../../domain/health/counting.js';
import { addWork, type WorkSample } from '../../domain/health/work.js';
import { sumOf } from '../../domain/planner/statistics.js';
import type { Counting } from './counting.js';

const recentWorkFact = fact<WorkSample[]>('recent_work');
const windowSeconds = 3600;

/** Keeps about an hour of what the fleet completed, idle time included. It begins anew when no machine is counted. */
export async function noteRecentWork(
  db: Db,
  { counted, completed }: Counting,
  { sinceMs, untilMs }: Interval,
): Promise<void> {
  // The first counting has no beginning, so its tasks belong to no time.
  if (untilMs <= sinceMs) return;
  const before = await recentWorkFact.read(db);
  if (counted === 0 && before === null) return;
  const added = { seconds: (untilMs - sinceMs) / 1000, completed };
  await recentWorkFact.write(db, counted === 0 ? null : addWork(before ?? [], added, windowSeconds));
}

export async function readRecentWork(db: Db): Promise<WorkSample | null> {
  const samples = (await recentWorkFact.read(db)) ?? [];
  const seconds = sumOf(samples, (each) => each.seconds);
  return seconds === 0 ? null : { seconds, completed: sumOf(samples, (each) => each.completed) };
}
