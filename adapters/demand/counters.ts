import { z } from 'zod';
import type { TaskCounts } from '../../domain/health/work.js';

const counts = { completed: z.number(), failed: z.number().default(0) };
const bookmarkSchema = z.object({
  machines: z.array(z.object({ name: z.string(), ...counts, fell_from: z.object(counts).optional() })),
});
type Counters = z.infer<typeof bookmarkSchema>['machines'][number];

/** How many machines that the queue has stopped listing keep their counters. */
const mostUnlisted = 1000;

/**
 * What a counter has gained, and the value that it has yet to return to. A fall to under half is a restart from 0, and a
 * smaller one a reply that lags. Either may be undone by the next reply, and its tasks must not count twice then.
 */
function follow(now: number, before = 0, fellFrom = 0): { gained: number; fellFrom: number } {
  if (now < before) return { gained: now < before / 2 ? now : 0, fellFrom: before };
  return now < fellFrom
    ? { gained: now - before, fellFrom }
    : { gained: now - Math.max(before, fellFrom), fellFrom: 0 };
}

/** What each name has done since the reply that gave `bookmark`. Rows with one name, such as one for each GPU, are added up. */
export function countSince(
  bookmark: unknown,
  rows: readonly { name: string; completed: number; failed?: number | undefined }[],
): { gained: Map<string, TaskCounts>; bookmark: unknown } {
  const listed = new Map<string, TaskCounts>();
  for (const { name, completed, failed = 0 } of rows) {
    const sum = listed.get(name) ?? { completed: 0, failed: 0 };
    listed.set(name, { completed: sum.completed + Math.round(completed), failed: sum.failed + Math.round(failed) });
  }
  const known = new Map<string, Counters>(
    bookmarkSchema.safeParse(bookmark).data?.machines.map((each) => [each.name, each]),
  );
  const gained = new Map<string, TaskCounts>();
  for (const [name, now] of listed) {
    const before = known.get(name);
    const completed = follow(now.completed, before?.completed, before?.fell_from?.completed);
    const failed = follow(now.failed, before?.failed, before?.fell_from?.failed);
    gained.set(name, { completed: Math.round(completed.gained), failed: Math.round(failed.gained) });
    const fell_from = { completed: completed.fellFrom, failed: failed.fellFrom };
    known.delete(name);
    known.set(name, { name, ...now, ...(completed.fellFrom + failed.fellFrom > 0 && { fell_from }) });
  }
  return { gained, bookmark: { machines: [...known.values()].slice(-(listed.size + mostUnlisted)) } };
}
