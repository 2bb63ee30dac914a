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
}
