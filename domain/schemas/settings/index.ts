import type { z } from 'zod';
import { DroverError } from '../../errors.js';
import { oneLine } from '../../format.js';
import { didYouMean } from '../../suggest.js';
import { agentSettings } from './agent.js';
import { goalSettings, limitSettings, recoverySettings, timeoutSettings } from './fleet.js';
import { healthSettings } from './health.js';
import type { Setting } from './kinds.js';
import { rentalSettings } from './rental.js';
import { scheduleSettings } from './schedule.js';
import { taskSettings } from './tasks.js';

const groups = {
  Goal: { ...goalSettings, ...scheduleSettings },
  Tasks: taskSettings,
  Limits: limitSettings,
  Machines: rentalSettings,
  Timeouts: timeoutSettings,
  Health: healthSettings,
  Agent: agentSettings,
  Recovery: recoverySettings,
};

const definitions = {
  ...goalSettings,
  ...scheduleSettings,
  ...taskSettings,
  ...limitSettings,
  ...rentalSettings,
  ...timeoutSettings,
  ...healthSettings,
  ...agentSettings,
  ...recoverySettings,
};

export type SettingKey = keyof typeof definitions;
/** Durations are in seconds. */
export type Settings = { [K in SettingKey]: (typeof definitions)[K]['default'] };

export const settingKeys = Object.keys(definitions) as SettingKey[];

export const defaultSettings = Object.fromEntries(
  settingKeys.map((key) => [key, definitions[key].default]),
) as Settings;

/** Undefined for a key that is no setting, as a stored change may hold. */
export const kindOfSetting = (key: string): Setting<unknown>['kind'] | undefined =>
  Object.hasOwn(definitions, key) ? definitions[key as SettingKey].kind : undefined;

export interface SettingDescription extends Omit<Setting<unknown>, 'schema'> {
  key: SettingKey;
  group: string;
}

export function describeSettings(): SettingDescription[] {
  return Object.entries(groups).flatMap(([group, settings]) =>
    Object.entries<Setting<unknown>>(settings).map(([key, { schema: _schema, ...description }]) => ({
      key: key as SettingKey,
      group,
      ...description,
    })),
  );
}

/**
 * Validates a change as a whole. `null` becomes the default. Throws one error that names every bad key. Only the markets
 * can read `offer_filter`, so it is checked where `filterProblem` is given.
 */
export function parseSettingsPatch(
  input: unknown,
  filterProblem?: (filter: string) => string | null,
): Partial<Settings> {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) {
    throw new DroverError('invalid', 'Settings must be a JSON object, such as {"target_proofs_hr":300}.');
  }
  const patch: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const [typedKey, value] of Object.entries(input)) {
    if (problems.length >= 10) break;
    const key = typedKey.trim();
    if (!Object.hasOwn(definitions, key)) {
      const hint = didYouMean(key, settingKeys) || ' List them with: drover config get';
      problems.push(`There is no setting "${oneLine(key, 60)}".${hint}`);
      continue;
    }
    const setting: Setting<unknown> = definitions[key as SettingKey];
    const cleared = value === null || (setting.default === null && typeof value === 'string' && value.trim() === '');
    const result = cleared ? { data: setting.default, error: undefined } : setting.schema.safeParse(value);
    const issue = result.error?.issues[0];
    if (issue === undefined) patch[key] = result.data;
    else problems.push(describeProblem(key, issue, value));
  }
  const unreadable = typeof patch.offer_filter === 'string' && filterProblem?.(patch.offer_filter);
  if (unreadable) problems.push(`offer_filter: ${unreadable}`);
  if (problems.length > 0) throw new DroverError('invalid', problems.join('\n'));
  return patch as Partial<Settings>;
}

function describeProblem(key: string, { path, message }: z.core.$ZodIssue, value: unknown): string {
  const name = path.reduce<string>(
    (name, part) => (typeof part === 'number' ? `${name}[${part}]` : `${name}.${String(part)}`),
    key,
  );
  if (!message.startsWith('must')) return `${name}: ${message}`;
  const isWhole = typeof value !== 'object' && path.length === 0;
  const shown = isWhole ? `, not ${oneLine(JSON.stringify(value) ?? 'nothing', 60)}` : '';
  return `${oneLine(name, 80)} ${message}${shown}.`;
}
