import { anonymous } from '../audit/actor.js';
import type { SettingChange } from '../audit/entry.js';
import { oneLine } from '../format.js';
import type { Instance, KillCause } from '../instance/instance.js';
import type { State } from '../instance/lifecycle.js';
import { describeGpus, formatPrice, type Offer, priceOf } from '../market/offer.js';
import { spellDuration } from '../quantities.js';
import { describeSchedule } from '../schedule/entry.js';
import { kindOfSetting } from '../schemas/settings/index.js';

/** What a notification is about, for folding many into few lines. `from` is null for a launch. */
export type Subject =
  | {
      kind: 'instance';
      uuid: string;
      label: string;
      from: State | null;
      to: State;
      cause: KillCause | null;
      hardware?: string;
    }
  | { kind: 'config'; key: string; from: unknown; to: unknown }
  | { kind: 'operator' }
  | { kind: 'fleet' };

export interface Notice {
  text: string;
  subject: Subject;
}

export interface Notification extends Notice {
  id: number;
  at: string;
  /** Null while it is pending. */
  consumed_by_run: number | null;
}

export const describeRental = (rental: {
  offer: Pick<Offer, 'gpu_name' | 'num_gpus' | 'dph'>;
  bid_dph?: number | null;
}): string => `${oneLine(describeGpus(rental.offer), 60)} at ${formatPrice(priceOf(rental), rental.bid_dph != null)}`;

/** `instance` is as it stands after the change. */
export function instanceNotice(instance: Instance, from: State | null, reason: string): Notice {
  const { uuid, label, state, kill_cause } = instance;
  const change = from === null ? 'launched' : `${from} → ${state}`;
  const hardware = describeRental(instance);
  return {
    text: `[Instance ${label}] ${change}: ${reason} (${hardware})`,
    subject: { kind: 'instance', uuid, label, from, to: state, cause: kill_cause, hardware },
  };
}

function showSetting(key: string, value: unknown): string {
  if (key === 'schedule' && Array.isArray(value)) return oneLine(describeSchedule(value), 400);
  if (typeof value === 'number' && kindOfSetting(key) === 'duration') return spellDuration(value);
  return oneLine(typeof value === 'string' ? value : JSON.stringify(value), 200);
}

export const showChange = ({ key, from, to }: SettingChange): string =>
  `${key}: ${showSetting(key, from)} → ${showSetting(key, to)}`;

export function configNotice(key: string, from: unknown, to: unknown, by = anonymous): Notice {
  return {
    text: `[Config changed] ${showChange({ key, from, to })} (set by ${by})`,
    subject: { kind: 'config', key, from, to },
  };
}

export const operatorNotice = (text: string): Notice => ({ text: `[Operator] ${text}`, subject: { kind: 'operator' } });

/** News that is no transition, such as a pause or a hold. */
export const fleetNotice = (text: string): Notice => ({ text: `[Fleet] ${text}`, subject: { kind: 'fleet' } });
