import { z } from 'zod';
import { estimateTokens } from '../agent/llm.js';
import { textUpTo, wholeNumberIn } from './values.js';

/** It must fit one briefing whole. */
export const messageText = textUpTo(2000)
  .refine((text) => text !== '', 'must not be empty')
  .refine((text) => estimateTokens(text) <= 1100, 'must be shorter: outside ASCII, about 1000 characters fit');

export const rowId = wholeNumberIn({ min: 1, max: Number.MAX_SAFE_INTEGER });

export const decision = z.strictObject({ id: rowId, reason: textUpTo(300).optional() });
