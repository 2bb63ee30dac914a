/** A failure that the person or model who asked can act on. The message says what is wrong and what to do. */
export class DroverError extends Error {
  override readonly name = 'DroverError';
  constructor(
    readonly kind: 'invalid' | 'unauthorized' | 'not_found' | 'refused' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  // A connection that was tried on several addresses fails with an empty message of its own.
  if (error instanceof AggregateError && error.message === '') return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The work is not finished and nothing is wrong: ask again later. */
export class NotYet extends Error {
  override readonly name = 'NotYet';

  constructor(
    message: string,
    readonly retryInMs?: number,
  ) {
    super(message);
  }
}

/** One failure must not keep the others from their turn, so it is thrown last. Three in a row end the round. */
export async function forEachDespiteFailures<T>(
  items: Iterable<T>,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const failures: unknown[] = [];
  let inARow = 0;
  for (const item of items) {
    try {
      await work(item);
      inARow = 0;
    } catch (error) {
      failures.push(error);
      if (++inARow === 3) break;
    }
  }
  if (failures.length > 0) throw failures[0];
}
