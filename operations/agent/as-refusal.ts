import { DroverError } from '../../domain/errors.js';
import { ProviderError } from '../../domain/market/provider.js';

/** The market's failure is for whoever asked to hear, not for an activity to retry. */
export function asRefusal(error: unknown): never {
  throw error instanceof ProviderError ? new DroverError('unavailable', error.message) : error;
}
