import { useSyncExternalStore } from 'react';
import { Store } from './store.js';

let skewMs = 0;
const clock = new Store(Date.now());
const tick = (): void => clock.set(Date.now() + skewMs);
setInterval(tick, 1000);

/** Countdowns follow drover's clock, since that is the one that kills. */
export function setServerTime(now: string): void {
  skewMs = Date.parse(now) - Date.now();
  tick();
}

export const nowMs = (): number => Date.now() + skewMs;

/** A time of the browser's own clock, as drover's clock had it. */
export const onDroverClock = (localMs: number): number => localMs + skewMs;

/** Something that depends on the time. The component renders again only when it changes. */
export function useClock<T extends string | number | boolean>(read: (nowMs: number) => T): T {
  return useSyncExternalStore(clock.subscribe, () => read(clock.get()));
}
