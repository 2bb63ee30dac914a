import { z } from 'zod';
import { jsonObject } from '../values.js';
import { choice, count, days, duration, hours, minutes, object } from './kinds.js';

const ownFields = ['messages', 'tools', 'stream'];

const extraBody = jsonObject(
  z
    .record(z.string(), z.unknown(), { error: 'must be an object of request fields, such as {"temperature":0.2}' })
    .refine((fields) => !ownFields.some((name) => name in fields), `must not set ${ownFields.join(', ')}`)
    .refine((fields) => JSON.stringify(fields).length <= 4000, 'must be at most 4000 characters in all')
    .refine(
      (fields) => !/\\u(0000|d[89a-f])/.test(JSON.stringify(fields)),
      'must not hold a NUL or a broken character',
    ),
);

export const agentSettings = {
  autonomy: choice(
    ['auto', 'approve', 'observe'],
    'Whether the agent acts, asks before each launch, stop, ban and replacement, or changes nothing.',
  ),
  approval_timeout: duration(hours(1), 'How long a request of the agent waits for approval before it expires.', {
    max: days(30),
  }),
  agent_bans_per_day: count(5, 'The most hosts that the agent bans by itself in any 24 hours.'),
  agent_replacements_per_day: count(5, 'The most replacements that the agent begins by itself in any 24 hours.'),
  agent_interval: duration(minutes(5), 'The longest that the agent sleeps between runs.'),
  agent_debounce: duration(2, 'How long the agent gathers a burst of notifications into one run.', { min: 0 }),
  agent_max_steps: count(12, 'The most LLM calls in one run.', { min: 1, max: 40 }),
  agent_token_budget: count(8000, 'The most tokens in a prompt, the tool definitions included.', {
    min: 4000,
    max: 200_000,
  }),
  note_lifetime: duration(days(90), 'How long a note by the agent lasts, unless it names a time itself.'),
  llm_patience: duration(minutes(10), 'How long the LLM may fail before the planner stands in.', { min: 0 }),
  llm_timeout: duration(minutes(5), 'The longest wait for one reply. A shorter llm_patience cuts it short.', {
    max: hours(1),
  }),
  llm_max_tokens: count(4096, 'The most tokens in one reply, its reasoning included.', { min: 256, max: 200_000 }),
  llm_extra_body: object<Record<string, unknown>>(
    extraBody,
    {},
    'Extra fields for every LLM request, such as {"temperature":0.2}. A null removes that field.',
  ),
};
