import { sameValue } from '../../domain/instance/spec.js';
import { kindOfSetting } from '../../domain/schemas/settings/index.js';

const has = (list: unknown[], item: unknown): boolean => list.some((each) => sameValue(each, item));
const entriesOf = (value: unknown): Map<string, unknown> => new Map(Object.entries(value ?? {}));

/**
 * An edit that turned `base` into `mine`, made on `theirs` instead. In a setting with parts, such as variables or the
 * schedule's entries, each part that the edit left alone stays as they have it.
 */
export function merged(key: string, base: unknown, mine: unknown, theirs: unknown): unknown {
  if (kindOfSetting(key) !== 'object' || sameValue(base, theirs)) return mine;
  if (Array.isArray(mine) && Array.isArray(theirs)) {
    const old = [...entriesOf(base).values()];
    const kept = mine.filter((item) => has(theirs, item) || !has(old, item));
    return [...kept, ...theirs.filter((item) => !has(old, item) && !has(mine, item))];
  }
  const [old, edited, result] = [entriesOf(base), entriesOf(mine), entriesOf(theirs)];
  for (const name of old.keys()) if (!edited.has(name)) result.delete(name);
  for (const [name, value] of edited) if (!sameValue(value, old.get(name))) result.set(name, value);
  return Object.fromEntries(result);
}
