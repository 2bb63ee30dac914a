import { claimLastsMs, claimOutage, releaseOutage } from '../../adapters/temporal/outage-claim.js';
import { notEnforced, outageAfterMs } from '../../domain/alerts/outages.js';
import { minuteMs } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { DirectAlert } from './direct-alert.js';

/** Gives the other processes time to see the end too, so that none of them reports the same outage anew. */
const overAfterMs = 15_000;
/** With Temporal away as well, each process waits this much longer than the one before it, which may have died. */
const turnMs = 5 * minuteMs;

/**
 * Reports that this process cannot use Postgres. It cannot tell whether the others can, so of all that cannot, only
 * the one with the claim tells the webhook and the pager.
 */
export class PostgresOutage {
  /** How many processes came before this one, when their list could last be read. */
  place = 0;
  private readonly alert: DirectAlert;
  private downSinceMs: number | null = null;
  private lastDownMs = 0;
  private claimedMs: number | null = null;

  constructor(
    private readonly ctx: Needs<'fleet' | 'pager' | 'temporal' | 'webhook'>,
    private readonly processName: string,
  ) {
    this.alert = new DirectAlert(ctx, 'down:postgres');
  }

  async noteFailure(cause: string): Promise<void> {
    this.lastDownMs = this.ctx.clock.nowMs();
    this.downSinceMs ??= this.lastDownMs;
    const overdueMs = this.lastDownMs - this.downSinceMs - outageAfterMs;
    if (overdueMs < 0) return;
    const message = `The ${this.processName} cannot use Postgres. ${cause.replace(/\.?$/, '.')} If no other process can, ${notEnforced}`;
    this.alert.log(message);
    if (this.ctx.webhook === null && this.ctx.pager === null) return;
    const isMine = await this.claim().catch(() => overdueMs >= this.place * turnMs);
    if (!isMine) return;
    try {
      await this.alert.raise(message);
    } catch (error) {
      // Another process may be able to reach them. But it would repeat the alert to one that has it.
      if (!this.alert.isSent) await this.release();
      throw error;
    }
  }

  async noteSuccess(): Promise<void> {
    this.downSinceMs = null;
    if (this.ctx.clock.nowMs() - this.lastDownMs < overAfterMs) return;
    await this.release();
    await this.alert.resolve();
  }

  /** A claim that cannot be released runs out by itself. */
  async release(): Promise<void> {
    if (this.claimedMs === null) return;
    this.claimedMs = null;
    await releaseOutage(this.ctx.temporal, this.processName).catch(() => {});
  }

  private async claim(): Promise<boolean> {
    const nowMs = this.ctx.clock.nowMs();
    if (this.claimedMs !== null && nowMs - this.claimedMs < claimLastsMs / 2) return true;
    if (!(await claimOutage(this.ctx.temporal, this.processName, { renew: this.alert.isSent }))) return false;
    this.claimedMs = nowMs;
    return true;
  }
}
