import { z } from 'zod';
import { numberIn, textUpTo } from '../../domain/schemas/values.js';

export const tasks = numberIn({ min: 0, max: 1e12 });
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
    completed_total: optional(tasks),
    completed_last_hour: optional(tasks),
    failed_last_hour: optional(tasks),
    outside_proofs_hr: optional(numberIn({ min: 0, max: 1e9 })),
    machines: optional(z.array(machine, { error: 'must be a list' })),
  },
  { error: 'must be an object such as {"pending":42,"running":6}' },
);
export type DemandDocument = z.infer<typeof documentSchema>;

/** Throws an error that names the first field that is wrong. */
export function parseDocument(given: unknown): DemandDocument {
  const { data, error } = documentSchema.safeParse(given);
  if (data !== undefined) return data;
  const [issue] = error.issues;
  throw new Error(`${issue?.path.join('.') || 'the reply'} ${issue?.message}`);
}

/** Its error, unlike that of `JSON.parse`, does not quote the text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error('the reply is not JSON');
  }
}
