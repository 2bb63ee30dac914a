import { z } from 'zod';
import { textIdPattern } from '../domain/market/text-id.js';
import { textUpTo, wholeNumberIn } from '../domain/schemas/values.js';

export const id = wholeNumberIn({ min: 1, max: Number.MAX_SAFE_INTEGER });

const notAnId = { error: 'must be a whole number above 0, or an id such as runpod:2xNVIDIA_L40:EU-RO-1' };

/** An offer's or a host's id: a number, or a market's name, a colon and its own text. */
export const marketId = z.union([id, z.string().trim().regex(textIdPattern, notAnId)], notAnId);

export const limit = wholeNumberIn({ min: 1, max: 10_000 }).default(1000);

/** The newest `limit` rows before the row that `before` names. */
export const page = z.object({ limit, before: id.optional() });

/** In a query string. */
export const flag = z.stringbool({ error: 'must be true or false' }).optional();

export const instanceName = textUpTo(300).refine((name) => name !== '', 'must be a label, a market id or a uuid');
export const instanceParams = z.object({ instance: instanceName });

export const sheds = z
  .array(z.string(), { error: 'must be a list of uuids' })
  .optional()
  .describe('Refuse if it would shed a machine whose uuid is not among these');
