import { ProviderError, type SearchAllowance, type SharedValue } from '../../domain/market/provider.js';
import { dayMs, minuteMs, toIso } from '../../domain/time.js';
import { quotaResetMs, type Reply } from './reply.js';
import { amountIn } from './rows.js';

/** Vast lets an account's searches return this many rows a day, counted from midnight UTC. */
const dailyRows = 20_000;
/** Kept for price checks before launches and for the operator's own searches. */
const reservedRows = 2000;
/** The most that one call returns. */
export const rowsPerPage = 64;

const nextMidnightMs = (nowMs: number): number => (Math.floor(nowMs / dayMs) + 1) * dayMs;

/** How long a search must serve for the rows that are left to last until the quota resets. */
function searchLifetimeMs(remainingRows: number, msToReset: number, searchRows: number): number {
  const searchesLeft = Math.max(1, (remainingRows - reservedRows) / Math.max(rowsPerPage, searchRows));
  return Math.max(minuteMs, Math.min(msToReset / searchesLeft, 60 * minuteMs));
}

/** The day's quota, as Vast last gave it or as we count it. */
export interface QuotaCount {
  remaining_rows: number;
  resets_at: string;
  exhausted: boolean;
  /** What the last search took, over all its pages. */
  search_rows?: number;
}

const exhaustedText = (resetsAt: string): string =>
  `Vast's daily search quota is used up, so nothing can be rented. Offers return at ${resetsAt}.`;

const exhaustedError = (resetsAt: string): ProviderError =>
  new ProviderError('quota', exhaustedText(resetsAt), Date.parse(resetsAt));

/** Counts the rows that searches return, and sends none while the quota is known to be used up. */
export class SearchQuota {
  constructor(
    private readonly count: SharedValue<QuotaCount>,
    /** False for a simulator, whose searches need no cache. */
    private readonly isRationed: boolean,
    private readonly nowMs: () => number,
  ) {}

  async allowance(): Promise<SearchAllowance> {
    const { remaining_rows, resets_at, exhausted, search_rows = 0 } = await this.today();
    const isCached = this.isRationed && !exhausted;
    return {
      cacheMs: isCached ? searchLifetimeMs(remaining_rows, Date.parse(resets_at) - this.nowMs(), search_rows) : 0,
      remainingRows: (await this.count.read()) && remaining_rows,
      problem: exhausted ? exhaustedText(resets_at) : null,
    };
  }

  /** Whether a search may go on past its first page. */
  async hasRowsToSpare(): Promise<boolean> {
    return !this.isRationed || (await this.today()).remaining_rows > reservedRows;
  }

  async noteSearch(search_rows: number): Promise<void> {
    const count = await this.today();
    if (Math.max(search_rows, count.search_rows ?? 0) > rowsPerPage) await this.count.write({ ...count, search_rows });
  }

  async spend(search: () => Promise<{ rows: unknown[]; reply: Reply }>): Promise<unknown[]> {
    const before = await this.today();
    if (before.exhausted) throw exhaustedError(before.resets_at);
    const { rows, reply } = await search().catch((error: unknown) => this.noteExhaustion(error));
    const counted = await this.today();
    const stated = amountIn(reply.headers['x-ratelimit-remaining']);
    await this.count.write({
      ...counted,
      remaining_rows: stated ?? Math.max(0, counted.remaining_rows - rows.length),
      resets_at: stated === null ? counted.resets_at : toIso(quotaResetMs(reply, this.nowMs())),
      exhausted: false,
    });
    return rows;
  }

  private async noteExhaustion(error: unknown): Promise<never> {
    if (!(error instanceof ProviderError) || error.kind !== 'quota') throw error;
    const resetsMs = error.retryAtMs ?? nextMidnightMs(this.nowMs());
    await this.count.write({ remaining_rows: 0, resets_at: toIso(resetsMs), exhausted: true });
    throw exhaustedError(toIso(resetsMs));
  }

  private async today(): Promise<QuotaCount> {
    const stored = await this.count.read();
    if (stored !== null && Date.parse(stored.resets_at) > this.nowMs()) return stored;
    return { remaining_rows: dailyRows, resets_at: toIso(nextMidnightMs(this.nowMs())), exhausted: false };
  }
}

/** For a command that runs by itself. */
export function localCount(): SharedValue<QuotaCount> {
  let count: QuotaCount | null = null;
  return {
    read: async () => count,
    async write(value) {
      count = value;
    },
  };
}
