import type { Settings } from '../schemas/settings/index.js';
import { minuteMs } from '../time.js';
import { type Interruption, openInterruption, wasInterrupted } from './interruptions.js';
import { isStarting, isStopped, isTimed, type State, timers } from './lifecycle.js';

interface Timed {
  state: State;
  state_since: string;
  create_sent_at: string | null;
  held_until: string | null;
  extended_until: string | null;
  interruptions?: Interruption[];
  /** The time that it had spent in its stage when it was last outbid. */
  stage_used_ms?: number;
}

const msOf = (at: string | null | undefined): number => (at == null ? 0 : Date.parse(at));

/**
 * From when the state's timer counts. The first runs from the rental, not from the launch. A stage's stands still while
 * the machine is outbid, and a start that is refused gives a parked machine no more time.
 */
export function timerStartMs(instance: Timed): number {
  const { state, state_since, create_sent_at, stage_used_ms = 0 } = instance;
  if (isStopped(state)) return msOf(openInterruption(instance)?.at ?? state_since);
  if (isStarting(state) && wasInterrupted(instance)) return msOf(state_since) - stage_used_ms;
  return Math.max(msOf(state_since), state === 'loading' ? msOf(create_sent_at) : 0);
}

/** When the state's timer fires under today's settings. */
export function deadlineMs(instance: Timed, settings: Settings): number | null {
  if (!isTimed(instance.state)) return null;
  const dueMs = timerStartMs(instance) + settings[timers[instance.state].timeout] * 1000;
  return Math.max(dueMs, msOf(instance.extended_until), instance.state === 'draining' ? 0 : msOf(instance.held_until));
}

/** The time that a machine gets to report after an outage. */
export const graceAfterOutageMs = (timeoutSeconds: number): number => Math.min(5 * minuteMs, timeoutSeconds * 1000);
