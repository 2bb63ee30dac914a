import type { Settings } from '../schemas/settings/index.js';
import { isLeaving, type State } from './lifecycle.js';

const specKeys = ['image', 'env', 'params_command', 'bench_command', 'run_command', 'onstart'] as const;

export const isSpecKey = (key: string): boolean => specKeys.some((each) => each === key);

/** What a machine runs. An instance keeps the spec that it was launched with. */
export type Spec = Pick<Settings, (typeof specKeys)[number] | 'disk_gb'>;

export function toSpec(settings: Settings): Spec {
  const { image, env, disk_gb, params_command, bench_command, run_command, onstart } = settings;
  return { image, env, disk_gb, params_command, bench_command, run_command, onstart };
}

/** Equal as JSON, whatever the order of an object's keys. */
export function sameValue(a: unknown, b: unknown): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return a === b;
  const [left, right] = [new Map(Object.entries(a)), Object.entries(b)];
  return left.size === right.length && right.every(([key, value]) => left.has(key) && sameValue(left.get(key), value));
}

export const isOutdated = (spec: Spec, settings: Settings): boolean =>
  specKeys.some((key) => !sameValue(spec[key], settings[key]));

/** It is outdated, and would work again: one that drains to be parked would. */
export const needsReplacing = (
  { state, parking, spec }: { state: State; parking: boolean; spec: Spec },
  settings: Settings,
): boolean => (parking || !isLeaving(state)) && isOutdated(spec, settings);
