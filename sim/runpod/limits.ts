import { Refusal, tooFrequent } from './wire.js';

/** The calls allowed in each window, over all routes. */
export type CallLimits = Record<'minute' | 'hour' | 'day', number>;

export const runPodCallLimits: CallLimits = { minute: 180, hour: 3600, day: 43_200 };

const windowSeconds = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

/** A window opens with its first call. A refused call does not count. */
export class RateLimits {
  private readonly windows;

  constructor(limits: CallLimits) {
    this.windows = windowSeconds.map(([name, seconds]) => ({ name, seconds, calls: limits[name], left: 0, endMs: 0 }));
  }

  admit(): void {
    const nowMs = Date.now();
    for (const window of this.windows) {
      if (nowMs >= window.endMs) Object.assign(window, { left: window.calls, endMs: nowMs + window.seconds * 1000 });
    }
    const spent = this.windows.find(({ left }) => left === 0);
    if (spent) throw new Refusal(tooFrequent(spent.name, secondsUntil(spent.endMs)));
    for (const window of this.windows) window.left -= 1;
  }

  headers(): Record<string, string> {
    return {
      'ratelimit-policy': this.windows
        .map(({ name, calls, seconds }) => `"${name}";q=${calls};w=${seconds}`)
        .join(', '),
      ratelimit: this.windows.map(({ name, left, endMs }) => `"${name}";r=${left};t=${secondsUntil(endMs)}`).join(', '),
    };
  }
}

const secondsUntil = (ms: number): number => Math.max(0, Math.ceil((ms - Date.now()) / 1000));
