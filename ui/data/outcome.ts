import { ApiError } from '../../api/client.js';
import { messageOf } from '../../domain/errors.js';

/** What became of one thing that was asked for. `unchanged` is for what had happened already. */
export interface Result {
  kind: 'done' | 'unchanged' | 'unconfirmed' | 'failed';
  text: string;
  /** What it is about, such as an offer or a host. In a list, each has its own. */
  subject?: string;
  /** For `unconfirmed`: the result once it is known, which then takes this one's place. It must not reject. */
  later?: Promise<Result>;
}

/** A plain sentence means `done`. A list has a result for each item. */
export type Outcome = string | Result | Result[];

/** Without drover's own answer, nobody knows whether a request was carried out. A proxy says 502 or 504. */
export const isUnanswered = (error: unknown): boolean =>
  error instanceof ApiError && [0, 502, 504].includes(error.status);

export function resultOfError(error: unknown): Result {
  if (!isUnanswered(error)) return { kind: 'failed', text: messageOf(error) };
  return { kind: 'unconfirmed', text: `${messageOf(error)} It may have been done all the same, so look first.` };
}

/** Tries every item in turn, whatever becomes of the others. */
export async function resultsFor<Item>(
  items: readonly Item[],
  subjectOf: (item: Item) => string,
  act: (item: Item) => Promise<string | Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    const result = await act(item).catch(resultOfError);
    results.push({ subject: subjectOf(item), ...asResult(result) });
  }
  return results;
}

export const asResult = (outcome: string | Result): Result =>
  typeof outcome === 'string' ? { kind: 'done', text: outcome } : outcome;
