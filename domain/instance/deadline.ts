import type { Settings } from '../schemas/settings/index.js';
import { minuteMs } from '../time.js';
import { isTimed, type State, stages } from './lifecycle.js';

interface Timed {
  state: State;
  state_since: string;
  create_sent_at: string | null;
  held_until: string | null;
  extended_until: string | null;
}

const msOf = (at: string | null): number => (at === null ? 0 : Date.parse(at));

/** When the state's timer fires under today's settings. The first timer runs from the rental, not from the launch. */
export function deadlineMs(instance: Timed, settings: Settings): number | null {
  if (!isTimed(instance.state)) return null;
  const sinceMs = Math.max(
    msOf(instance.state_since),
    instance.state === 'loading' ? msOf(instance.create_sent_at) : 0,
  );
  const dueMs = sinceMs + settings[stages[instance.state].timeout] * 1000;
  return Math.max(dueMs, msOf(instance.extended_until), instance.state === 'draining' ? 0 : msOf(instance.held_until));
}

/** The time that a machine gets to report after an outage. */
export const graceAfterOutageMs = (timeoutSeconds: number): number => Math.min(5 * minuteMs, timeoutSeconds * 1000);
