import { dayMs, minuteMs } from '../../domain/time.js';
import { type Endpoint, quotaExhausted, Refusal, tooFrequent } from './wire.js';

const gapSeconds: Partial<Record<Endpoint, number>> = {
  create: 4.5,
  destroy: 3,
  show: 2,
  list: 1,
  manage: 1,
  charges: 1,
};
const searchesPerMinute = 10;

export const vastSearchQuotaRows = 20_000;

/** Vast's least gaps between one caller's calls to an endpoint. A refused call does not restart the gap. */
export class RateLimits {
  private readonly admittedAtMs = new Map<string, number[]>();

  admit(endpoint: Endpoint, callerId: number | null): void {
    const [calls, windowMs] =
      endpoint === 'search' ? [searchesPerMinute, minuteMs] : [1, (gapSeconds[endpoint] ?? 0) * 1000];
    const key = `${endpoint}/${callerId}`;
    const nowMs = Date.now();
    const recent = (this.admittedAtMs.get(key) ?? []).filter((atMs) => nowMs - atMs < windowMs);
    if (recent.length >= calls) throw new Refusal(tooFrequent(windowMs / calls / 1000));
    this.admittedAtMs.set(key, [...recent, nowMs]);
  }
}

/** The offer rows that an account may fetch in a UTC day. */
export class SearchQuota {
  private resetsAtMs = 0;
  private remaining = 0;

  constructor(private readonly rowsPerDay: number) {}

  /** Answers with the headers that tell what is left. */
  spend(rows: number): Record<string, string> {
    const nowMs = Date.now();
    if (nowMs >= this.resetsAtMs) {
      this.resetsAtMs = (Math.floor(nowMs / dayMs) + 1) * dayMs;
      this.remaining = this.rowsPerDay;
    }
    if (this.remaining === 0) {
      throw new Refusal(quotaExhausted(Math.ceil((this.resetsAtMs - nowMs) / 1000), this.rowsPerDay));
    }
    this.remaining = Math.max(0, this.remaining - rows);
    return {
      'x-ratelimit-limit': String(this.rowsPerDay),
      'x-ratelimit-remaining': String(this.remaining),
      'x-ratelimit-reset': String(this.resetsAtMs / 1000),
    };
  }
}
