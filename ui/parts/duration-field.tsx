import type { ReactNode } from 'react';
import type { ZodType } from 'zod';
import { messageOf } from '../../domain/errors.js';
import { readDuration } from '../../domain/quantities.js';
import { readTypedDuration } from '../../domain/views/typed.js';
import { nowMs, useClock } from '../data/clock.js';
import type { Field } from './confirm.js';
import { formatMoment } from './time.js';

function problemWith(typed: string, schema: ZodType): string | null {
  try {
    const seconds = readTypedDuration(typed);
    if (seconds === null) return 'Type a duration such as 30m, 2h or 1d.';
    const [issue] = schema.safeParse(seconds).error?.issues ?? [];
    return issue === undefined ? null : `It ${issue.message.split(',')[0]}.`;
  } catch (error) {
    return messageOf(error);
  }
}

/** A dialog's field that asks for a unit. `schema` is the route's own, and the answer can be sent as it is. */
export const durationField = (field: Field, schema: ZodType): Field => ({
  ...field,
  check: (typed) => problemWith(typed, schema),
});

/** When a duration that begins now would end. */
export const endOf = (typed: string, fromMs = nowMs()): string =>
  formatMoment(fromMs + (readDuration(typed) ?? 0) * 1000);

interface EndsAtProps {
  typed: string | undefined;
  schema: ZodType;
  /** By default now. */
  fromMs?: number;
}

/** For the dialog's consequence. It says nothing while the field would be refused. */
export function EndsAt({ typed, schema, fromMs }: EndsAtProps): ReactNode {
  const end = useClock(
    (now) => typed !== undefined && problemWith(typed, schema) === null && endOf(typed, fromMs ?? now),
  );
  return (
    end && (
      <p>
        It {fromMs === undefined ? 'lasts' : 'then lasts'} until {end}.
      </p>
    )
  );
}
