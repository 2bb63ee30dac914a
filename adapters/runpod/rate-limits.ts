import { ProviderError } from '../../domain/market/provider.js';
import { toIso } from '../../domain/time.js';
import type { Answer } from '../market/transport.js';

/** Until a reply has named the limits: the lowest that RunPod's docs show, 60 a minute. */
const firstGapMs = 1100;
/** Searches leave this share of an hour's or a day's calls to listings and destroys. */
const reservedShare = 0.2;

/** Reads `"minute";q=60;w=60, "hour";q=3000;w=3600`. */
function windowsIn(header: string | string[] | undefined): Map<string, Partial<Record<string, number>>> {
  const items = [header ?? []].flat().flatMap((line) => line.split(','));
  return new Map(
    items.map((item) => [
      item.split(';')[0]?.trim() ?? '',
      Object.fromEntries([...item.matchAll(/;\s*(\w)=(\d+)/g)].map(([, name, value]) => [name, Number(value)])),
    ]),
  );
}

/** The account's limits, which span all routes, as RunPod's last reply gave them. */
export class RateLimits {
  /** The least time between two calls, with a tenth more for the jitter of the network. */
  gapMs = firstGapMs;
  private scarceUntilMs = 0;

  constructor(private readonly nowMs: () => number) {}

  note({ status, headers }: Answer): void {
    const policies = [...windowsIn(headers['ratelimit-policy'])];
    // No headers mean no limit, unless the reply is an error, which may be a proxy's.
    if (policies.length === 0 && status >= 300) return;
    const remainders = windowsIn(headers.ratelimit);
    this.gapMs = 0;
    this.scarceUntilMs = 0;
    for (const [name, { q: calls, w: seconds }] of policies) {
      if (!calls || !seconds) continue;
      const { r: left = calls, t: resetSeconds = seconds } = remainders.get(name) ?? {};
      if (seconds <= 60) this.gapMs = Math.max(this.gapMs, Math.ceil((1100 * seconds) / calls));
      else if (left < calls * reservedShare) {
        this.scarceUntilMs = Math.max(this.scarceUntilMs, this.nowMs() + Math.min(resetSeconds, 86_400) * 1000);
      }
    }
  }

  /** Why no search may be made for now, or null. */
  searchProblem(): string | null {
    if (this.scarceUntilMs <= this.nowMs()) return null;
    return `RunPod's limit on calls is nearly used up, so offers are not searched until ${toIso(this.scarceUntilMs)}.`;
  }

  requireSearch(): void {
    const problem = this.searchProblem();
    if (problem !== null) throw new ProviderError('quota', problem, this.scarceUntilMs);
  }
}
