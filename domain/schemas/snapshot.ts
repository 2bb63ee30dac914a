import { z } from 'zod';
import { DroverError } from '../errors.js';
import { oneLine } from '../format.js';
import { killCauses, symptomKinds } from '../instance/instance.js';
import { interruptionCauses } from '../instance/interruptions.js';
import { states } from '../instance/lifecycle.js';
import type { Snapshot } from '../planner/snapshot.js';
import { fromReleasedSnapshot } from '../views/released.js';
import { parseSettingsPatch } from './settings/index.js';
import { scheduledSettings } from './settings/schedule.js';

const largest = 1e9;
const amount = z
  .number({ error: `must be a number from 0 to ${largest}` })
  .min(0)
  .max(largest);
const id = z.int({ error: 'must be a whole number' });
/** Another market's ids are its name, a colon and text. */
const idOnAnyMarket = z.union([id, z.templateLiteral([z.string().min(1), ':', z.string()])], {
  error: 'must be a whole number',
});
const text = z.string({ error: 'must be text' });
const flag = z.boolean({ error: 'must be true or false' });
const time = z.iso.datetime({ offset: true, error: 'must be a time such as "2026-01-31T14:05:00Z"' });
const oneOf = <const T extends string>(choices: readonly [T, ...T[]]) =>
  z.enum(choices, { error: `must be one of ${choices.join(', ')}` });
const listOf = <T>(item: z.ZodType<T>) => z.array(item, { error: 'must be an array' });
const record = <T extends z.ZodRawShape>(shape: T) => z.object(shape, { error: 'must be an object' });

/** Programs differ in whether they leave a field out or write null, so both mean the same. */
const orNull = <T>(schema: z.ZodType<T>) => schema.nullable().default(null);
const orAbsent = <T>(schema: z.ZodType<T>) => z.preprocess((value) => value ?? undefined, schema.optional());

const offer = record({
  market: orAbsent(text),
  offer_id: idOnAnyMarket,
  machine_id: id.nullable(),
  gpu_name: text,
  num_gpus: amount,
  gpu_ram_gb: amount,
  cpu_ram_gb: amount,
  cpu_cores: amount,
  inet_down_mbps: amount,
  usd_per_gb_down: amount,
  reliability: amount,
  dph: amount,
  disk_dph: orAbsent(amount),
  min_bid_dph: orAbsent(amount),
  ends_at: orAbsent(time),
});

const instance = record({
  uuid: text,
  label: text,
  vast_id: orNull(id),
  market_id: orAbsent(text),
  state: oneOf(states),
  offer,
  launched_at: time,
  state_since: time,
  running_at: orNull(time),
  killed_at: orNull(time),
  destroyed_at: orNull(time),
  bench_rate: orNull(amount),
  kill_reason: orNull(text),
  kill_cause: orNull(oneOf(killCauses)),
  observed_rate: orAbsent(amount),
  download_usd: orAbsent(amount),
  held_until: orAbsent(time),
  blameless: orAbsent(flag),
  short_stop_at: time.nullish(),
  replaces: orAbsent(text),
  symptom: orAbsent(record({ kind: oneOf(symptomKinds), text, is_working: orAbsent(flag) })),
  unproven: orAbsent(flag),
  bid_dph: orAbsent(amount),
  interruptions: orAbsent(listOf(record({ cause: oneOf(interruptionCauses), at: time, resumed_at: orNull(time) }))),
  parking: orAbsent(flag),
  unpark_refused_at: orAbsent(time),
});

const demand = record({
  source: orNull(text),
  stale: flag.default(false),
  pending: amount,
  running: amount,
  arrivals: listOf(amount).default([]),
  upcoming: orAbsent(listOf(amount)),
  saturated: orAbsent(flag),
  completed_last_hour: orAbsent(amount),
  outside_proofs_hr: orAbsent(amount),
  recent_peak: orAbsent(record({ goal_proofs_hr: amount, keep_proofs_hr: amount })),
});

const pause = record({
  kind: oneOf(['operator', 'panic', 'mass_loss', 'failed_launches', 'refused']),
  market: orAbsent(text),
  reason: text,
  since: time,
  until: orNull(time),
});

const hostRate = record({
  machine_id: idOnAnyMarket,
  gpu_name: text,
  num_gpus: amount,
  bench_rate: amount,
  measured_at: time,
});

/** The fields that the planner reads. Any others are dropped. */
const snapshot = record({
  now: time,
  config: z.record(z.string(), z.unknown(), { error: 'must be an object of settings' }).default({}),
  instances: listOf(instance),
  offers: listOf(offer),
  offers_problem: orAbsent(text),
  demand: orAbsent(demand),
  spent_24h_usd: orAbsent(amount),
  config_changed_at: orAbsent(time),
  scheduled_changes: orAbsent(listOf(record({ at: time, set: scheduledSettings }))),
  pauses: orAbsent(listOf(pause)),
  unadopted: orAbsent(record({ dph: amount, instances: amount })),
  reserved: orAbsent(record({ dph: amount, instances: amount })),
  failures_forgiven_at: orAbsent(time),
  parking_markets: orAbsent(listOf(text)),
  host_rates: orAbsent(listOf(hostRate)),
});

/** Checks a snapshot from outside. Its offers are filtered already, so `offer_filter` and `image` are not looked at. */
export function parseSnapshot(input: unknown): Snapshot {
  const { data, error } = snapshot.safeParse(input);
  if (data === undefined) {
    const problems = error.issues.slice(0, 3).map(({ path, message }) => {
      return `${oneLine(z.core.toDotPath(path), 80) || 'A snapshot'} ${message}.`;
    });
    throw new DroverError('invalid', problems.join(' '));
  }
  const { offer_filter: _filter, image: _image, ...config } = data.config;
  return fromReleasedSnapshot({ ...data, config: parseSettingsPatch(config) });
}
