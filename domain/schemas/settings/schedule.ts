import { CronPattern } from 'croner';
import { z } from 'zod';
import { messageOf } from '../../errors.js';
import { oneLine } from '../../format.js';
import { cronOf, cronOptions, type ScheduleEntry, scheduledKeys } from '../../schedule/entry.js';
import { didYouMean } from '../../suggest.js';
import { jsonObject } from '../values.js';
import { goalSettings } from './fleet.js';
import { object } from './kinds.js';

const mostEntries = 50;
const example = '{"cron":"0 22 * * *","zone":"Europe/Berlin","set":{"target_proofs_hr":200}}';
const cronForm = 'must be a minute, an hour, a day, a month and a weekday, such as "0 22 * * *" for 22:00 each day';

const quoted = (text: string): string => `"${oneLine(text, 60)}"`;

function cronProblem(cron: string): string | null {
  let pattern: CronPattern;
  try {
    pattern = new CronPattern(cron, undefined, cronOptions);
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: |\.$/g, '');
    return `${cronForm}, not ${quoted(cron)}${cause.includes(' parts') ? '' : ` (${oneLine(cause, 160)})`}`;
  }
  if (pattern.second.filter(Boolean).length > 1) {
    return `must come at most once a minute, but ${quoted(cron)} has six fields, and so begins with the seconds`;
  }
  const neverComes = cronOf({ cron, zone: 'UTC' }).nextRun(new Date(0)) === null;
  return neverComes ? `must name a day that exists, but ${quoted(cron)} never comes` : null;
}

const cron = z
  .string({ error: cronForm })
  .max(200, { error: cronForm, abort: true })
  .overwrite((text) => text.replace(/\s+/g, ' ').trim())
  .superRefine((text, context) => {
    const problem = cronProblem(text);
    if (problem !== null) context.addIssue(problem);
  });

/** Null for no zone. An abbreviation is none either: to the time zone library, BST is Bangladesh. */
function zoneNamed(typed: string): string | null {
  if (/^(?!utc|gmt)[a-z]{3}$/i.test(typed)) return null;
  try {
    const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: typed }).resolvedOptions();
    // The library answers with the old name of a renamed city.
    return timeZone.toLowerCase() === typed.toLowerCase() ? timeZone : typed;
  } catch {
    return null;
  }
}

const zoneForm = 'must be a time zone such as "Europe/Berlin" or "UTC"';

const zone = z
  .string({ error: zoneForm })
  .trim()
  .nullish()
  .transform((typed, context) => {
    const name = zoneNamed(typed?.replaceAll(' ', '_') || 'UTC');
    if (name === null) context.addIssue(`${zoneForm}, not ${quoted(typed ?? '')}`);
    return name ?? z.NEVER;
  });

/** An object that takes no other keys. */
function only<T extends z.ZodRawShape>(shape: T, form: string) {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) => {
      const [key] = issue.code === 'unrecognized_keys' ? issue.keys : [];
      if (key === undefined) return `must be an object such as ${form}`;
      return `takes only ${known.join(', ')}, not ${quoted(key)}.${didYouMean(key, known)}`;
    },
  });
}

export const scheduledSettings = only(
  {
    target_proofs_hr: goalSettings.target_proofs_hr.schema.optional(),
    min_proofs_hr: goalSettings.min_proofs_hr.schema.optional(),
    scaling: goalSettings.scaling.schema.optional(),
  },
  '{"target_proofs_hr":200}',
).refine((set) => Object.keys(set).length > 0, `must give at least one of ${scheduledKeys.join(', ')}`);

/** An empty field of a form is no entry, and one entry needs no list around it. */
function asList(value: unknown): unknown {
  if (typeof value === 'string' && value.trim() === '') return [];
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? [value] : value;
}

const entries = z
  .array(z.unknown(), { error: `must be a list, or its JSON, such as [${example}]` })
  .max(mostEntries, `must have at most ${mostEntries} entries`)
  .pipe(z.array(only({ cron, zone, set: scheduledSettings }, example)));

export const scheduleSettings = {
  schedule: object<ScheduleEntry[]>(
    jsonObject(z.preprocess(asList, entries)),
    [],
    `Changes of the goal at set times: a list of entries such as ${example}. The zone is UTC unless given.`,
  ),
};
