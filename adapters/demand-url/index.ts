import { z } from 'zod';
import { arrivalBucketSeconds } from '../../domain/demand/demand.js';
import type { Workload, WorkloadReading } from '../../domain/demand/workload.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { numberIn, textUpTo } from '../../domain/schemas/values.js';
import { dayMs } from '../../domain/time.js';
import { createHttpClient, textOf } from '../http/client.js';
import { countSince } from './counters.js';

const bucketsInWeek = (7 * dayMs) / 1000 / arrivalBucketSeconds;

const tasks = numberIn({ min: 0, max: 1e12 });
const optional = <T>(schema: z.ZodType<T>) => schema.nullish().transform((value) => value ?? undefined);
const series = z.array(tasks, { error: 'must be a list of numbers' });
const machine = z.object({ name: textUpTo(300), completed: tasks, failed: optional(tasks) });

const documentSchema = z.object(
  {
    pending: tasks,
    running: tasks,
    arrivals: optional(series),
    upcoming: optional(series),
    saturated: optional(z.boolean({ error: 'must be true or false' })),
    completed_last_hour: optional(tasks),
    failed_last_hour: optional(tasks),
    outside_proofs_hr: optional(numberIn({ min: 0, max: 1e9 })),
    machines: optional(z.array(machine, { error: 'must be a list' })),
  },
  { error: 'must be an object such as {"pending":42,"running":6}' },
);
type DemandDocument = z.infer<typeof documentSchema>;

/** Any queue that serves the JSON of docs/demand.md. */
export function createUrlWorkload(demandUrl: string, timeoutMs = 10_000): Workload {
  const url = new URL(demandUrl);
  const http = createHttpClient(url, { timeoutMs, maxReplyMib: 1 });

  async function fetchText(): Promise<string> {
    const reply = await http.send({ method: 'GET', headers: { accept: 'application/json' } });
    if (reply.kind !== 'answer') throw new Error(reply.cause);
    if (reply.status !== 200) throw new Error(`it answered ${reply.status}, not 200`);
    return textOf(reply);
  }

  return {
    source: 'url',
    cordon: null,
    close: http.close,
    async read(bookmark) {
      try {
        return readingOf(parseDocument(await fetchText()), bookmark);
      } catch (error) {
        const cause = error instanceof SyntaxError ? 'the reply is not JSON' : oneLine(messageOf(error), 200);
        // The path and the query may hold a key.
        throw new DroverError('unavailable', `Cannot read DEMAND_URL at ${url.host}: ${cause}.`);
      }
    },
  };
}

function parseDocument(text: string): DemandDocument {
  const { data, error } = documentSchema.safeParse(JSON.parse(text));
  if (data !== undefined) return data;
  const [issue] = error.issues;
  throw new Error(`${issue?.path.join('.') || 'the reply'} ${issue?.message}`);
}

function readingOf({ machines = [], ...document }: DemandDocument, bookmark: unknown): WorkloadReading {
  const counted = countSince(bookmark, machines);
  const provers = [...counted.gained].map(([name, counts]) => ({
    address: name,
    name,
    ...counts,
    hasWorkWaiting: document.pending > 0,
    takesWork: true,
    estimatedRate: null,
  }));
  return {
    figures: {
      ...document,
      arrivals: document.arrivals?.slice(-bucketsInWeek) ?? [],
      upcoming: document.upcoming?.slice(0, bucketsInWeek),
    },
    provers,
    bookmark: counted.bookmark,
  };
}
