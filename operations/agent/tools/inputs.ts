import { z } from 'zod';
import { DroverError } from '../../../domain/errors.js';
import { oneLine } from '../../../domain/format.js';
import type { Instance } from '../../../domain/instance/instance.js';
import type { OfferId } from '../../../domain/market/offer.js';
import { textIdPattern } from '../../../domain/market/text-id.js';
import { wholeNumberIn } from '../../../domain/schemas/values.js';

export const numberAsText = (value: unknown): unknown => (typeof value === 'number' ? String(value) : value);

const numericOfferId = wholeNumberIn({ min: 1, max: Number.MAX_SAFE_INTEGER });
const offerIdError = 'must be a whole number or a text id, as get_offers shows it';

/** Declared as text, which holds every market's ids. */
export const offerIdInput = z.preprocess(
  numberAsText,
  z
    .string({ error: offerIdError })
    .trim()
    .refine((id) => textIdPattern.test(id) || numericOfferId.safeParse(id).success, { error: offerIdError }),
);

export const offerIdIn = (text: string): OfferId => numericOfferId.safeParse(text).data ?? text;

export const instanceInput = z.preprocess(
  numberAsText,
  z.string({ error: 'must be a label such as "C.123", its id or a uuid' }),
);

/** The model is asked for one, but a sound call does not fail for the want of it. */
export const reasonInput = z
  .string()
  .overwrite((text) => oneLine(text, 300))
  .min(1)
  .catch('no reason given');

export const skipInput = wholeNumberIn({ min: 0, max: 1_000_000 }).optional();

export const lineInput = (maxLength: number): z.ZodType<string> =>
  z
    .string({ error: 'must be text' })
    .overwrite((text) => oneLine(text, maxLength + 1))
    .min(1, { error: 'must not be empty' })
    .max(maxLength, { error: `must be at most ${maxLength} characters` });

/** By label, the market's id or uuid. */
export function instanceNamed(name: string, instances: readonly Instance[]): Instance {
  const wanted = name.trim().toLowerCase();
  const instance = instances.findLast(({ uuid, label, market_id }) =>
    [uuid, label, market_id].some((each) => each?.toLowerCase() === wanted),
  );
  if (instance !== undefined) return instance;
  throw new DroverError('not_found', `There is no instance "${oneLine(name, 60)}". get_fleet lists them.`);
}
