import { z } from 'zod';
import { textUpTo, wholeNumberIn } from '../domain/schemas/values.js';

export const id = wholeNumberIn({ min: 1, max: Number.MAX_SAFE_INTEGER });
export const limit = wholeNumberIn({ min: 1, max: 10_000 }).default(1000);

/** The newest `limit` rows before the row that `before` names. */
export const page = z.object({ limit, before: id.optional() });

/** In a query string. */
export const flag = z.stringbool({ error: 'must be true or false' }).optional();

export const instanceName = textUpTo(300).refine((name) => name !== '', 'must be a label, a Vast id or a uuid');
export const instanceParams = z.object({ instance: instanceName });
