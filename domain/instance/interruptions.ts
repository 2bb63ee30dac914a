import { hourMs } from '../time.js';
import { type BasicState, isStopped, type StartStage, type State } from './lifecycle.js';

export const interruptionCauses = ['outbid', 'parked'] as const;

/** A time for which a machine was stopped, and billed only its disk. */
export interface Interruption {
  cause: (typeof interruptionCauses)[number];
  at: string;
  resumed_at: string | null;
}

/** What the instance's workflow is to bring about on the market. */
export type PowerOrder = 'start' | 'stop';

/** Where a stopped machine goes on. */
export type ResumePoint = StartStage | 'running';

interface Interrupted {
  state: State;
  interruptions?: readonly Interruption[];
}

/** The interruption that it is in. That outlasts `parked` until a start is accepted, and outlasts a kill. */
export function openInterruption({ interruptions }: Interrupted): Interruption | undefined {
  const last = interruptions?.at(-1);
  return last?.resumed_at === null ? last : undefined;
}

/** It bills only its disk. */
export const isPoweredOff = (instance: Interrupted): boolean =>
  isStopped(instance.state) || openInterruption(instance) !== undefined;

export const wasInterrupted = ({ interruptions = [] }: Interrupted): boolean => interruptions.length > 0;

/** Enough for a bid that loses every ten minutes for a day and a half. */
const mostKept = 200;

/** A start that came to nothing leaves the interruption as it was. */
export function afterStop(instance: Interrupted, cause: Interruption['cause'], at: string): Interruption[] {
  const { interruptions = [] } = instance;
  return (openInterruption(instance) ? interruptions : [...interruptions, { cause, at, resumed_at: null }]).slice(
    -mostKept,
  );
}

export const afterStart = ({ interruptions = [] }: Interrupted, at: string): Interruption[] =>
  interruptions.map((each) => ({ ...each, resumed_at: each.resumed_at ?? at }));

/** How long it had its GPUs between two times. */
export function poweredMs({ interruptions = [] }: Interrupted, fromMs: number, toMs: number): number {
  let ms = toMs - fromMs;
  for (const { at, resumed_at } of interruptions) {
    const endMs = resumed_at === null ? toMs : Math.min(toMs, Date.parse(resumed_at));
    ms -= Math.max(0, endMs - Math.max(fromMs, Date.parse(at)));
  }
  return Math.max(0, ms);
}

export const poweredHours = (instance: Interrupted, fromMs: number, toMs: number): number =>
  poweredMs(instance, fromMs, toMs) / hourMs;

interface Resumable {
  state: State;
  resume_to: ResumePoint | null;
  power_order: PowerOrder | null;
}

/**
 * The state that a machine is told, and that its reports are judged by. Its runner may know only the basic states. So
 * one that is to stop hears `draining`, and one that had been running hears `bench_done`, which it answers with /running.
 */
export function stateForMachine({ state, resume_to, power_order }: Resumable): BasicState {
  if (state === 'parked' || (state === 'resuming' && power_order === 'stop')) return 'draining';
  if (state !== 'outbid' && state !== 'resuming') return state;
  return resume_to === null || resume_to === 'running' ? 'bench_done' : resume_to;
}
