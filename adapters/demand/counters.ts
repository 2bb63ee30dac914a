import { z } from 'zod';
import type { QueueFlow } from '../../domain/demand/workload.js';
import type { TaskCounts } from '../../domain/health/work.js';
import type { DemandDocument } from './document.js';

const counts = { completed: z.number(), failed: z.number().default(0) };
const bookmarkSchema = z.object({
  source: z.string().optional(),
  total: z.object({ completed: z.number(), fell_from: z.number() }).optional(),
  machines: z.array(z.object({ name: z.string(), ...counts, fell_from: z.object(counts).optional() })),
});
type Bookmark = z.infer<typeof bookmarkSchema>;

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

/** What has been done since the reply that gave `bookmark`. `source` tells this source's bookmarks from another's. */
export function countSince(
  bookmark: unknown,
  source: string,
  { machines = [], completed_total }: DemandDocument,
): { gained: Map<string, TaskCounts>; flow: QueueFlow; bookmark: Bookmark } {
  const before = bookmarkSchema.safeParse(bookmark).data ?? { machines: [] };
  const isSameQueue = before.source === source;
  const { byCounter, total } = countTotal(isSameQueue ? before.total : undefined, completed_total);
  const { gained, byMachines, counters } = countMachines(before.machines, machines);
  return { gained, flow: { isSameQueue, byCounter, byMachines }, bookmark: { source, total, machines: counters } };
}

/** A total may be a sum over workers that come and go, so what is left after a fall need not be new. */
function countTotal(before: Bookmark['total'], now: number | undefined) {
  if (now === undefined) return { byCounter: null, total: undefined };
  const { gained, fellFrom } = follow(now, before?.completed, before?.fell_from);
  const isKnown = before !== undefined && now >= before.completed;
  return { byCounter: isKnown ? gained : null, total: { completed: now, fell_from: fellFrom } };
}

/** Rows with one name, such as one for each GPU, are added up. */
function countMachines(counters: Bookmark['machines'], rows: NonNullable<DemandDocument['machines']>) {
  const listed = new Map<string, TaskCounts>();
  for (const { name, completed, failed = 0 } of rows) {
    const sum = listed.get(name) ?? { completed: 0, failed: 0 };
    listed.set(name, { completed: sum.completed + Math.round(completed), failed: sum.failed + Math.round(failed) });
  }
  const known = new Map(counters.map((each) => [each.name, each]));
  let byMachines: number | null = null;
  const gained = new Map<string, TaskCounts>();
  for (const [name, now] of listed) {
    const before = known.get(name);
    const completed = follow(now.completed, before?.completed, before?.fell_from?.completed);
    const failed = follow(now.failed, before?.failed, before?.fell_from?.failed);
    gained.set(name, { completed: Math.round(completed.gained), failed: Math.round(failed.gained) });
    // A first count holds all that the machine has ever done.
    if (before !== undefined) byMachines = (byMachines ?? 0) + completed.gained;
    const fell_from = { completed: completed.fellFrom, failed: failed.fellFrom };
    known.delete(name);
    known.set(name, { name, ...now, ...(completed.fellFrom + failed.fellFrom > 0 && { fell_from }) });
  }
  return { gained, byMachines, counters: [...known.values()].slice(-(listed.size + mostUnlisted)) };
}
