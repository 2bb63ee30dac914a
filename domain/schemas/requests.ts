import { z } from 'zod';
import { durationIn, textUpTo } from './values.js';

// Inputs that are the same through the API and through Temporal.

export const reason = textUpTo(500).optional();
export const holdTime = durationIn({ min: 0.1, max: 30 * 86_400 });
export const holdRequest = z.strictObject({ for: holdTime });
export const pauseRequest = z.strictObject({ for: durationIn({ min: 0.1, max: 365 * 86_400 }).optional(), reason });
