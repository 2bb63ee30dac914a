import { messageOf } from '../../domain/errors.js';
import { minuteMs } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { checkServers } from './readiness.js';

export const choreAlertPrefix = 'chore:';
const alertAfterMs = minuteMs;

/** Work that a process repeats outside Temporal. Its failure is logged when it begins, and raises an alert if it lasts. */
export class Chore {
  private reviewAtMs: number | null = null;
  private wereServersUp = true;
  private hasAlerted = false;

  /** `what` follows "drover cannot". */
  constructor(
    private readonly ctx: Needs<'embeddedDir' | 'fleet' | 'temporal' | 'webhook'>,
    private readonly what: string,
    private readonly work: () => Promise<unknown>,
  ) {}

  /** It never throws. After `stopping`, a failure is expected. */
  async run(stopping?: AbortSignal): Promise<void> {
    try {
      await this.work();
      this.reviewAtMs = null;
      if (this.hasAlerted) await resolveAlert(this.ctx, choreAlertPrefix + this.what);
      this.hasAlerted = false;
    } catch (error) {
      if (!stopping?.aborted) await this.report(messageOf(error)).catch(() => {});
    }
  }

  private async report(cause: string): Promise<void> {
    const { ctx, what } = this;
    const isFirst = this.reviewAtMs === null;
    if (isFirst) ctx.log.warn(`Cannot ${what} for now: ${cause}`);
    if (ctx.clock.nowMs() < (this.reviewAtMs ?? 0)) return;
    this.reviewAtMs = ctx.clock.nowMs() + alertAfterMs;
    // A server that is down has an alert of its own, and the chore then gets time to recover.
    const wereUp = this.wereServersUp;
    this.wereServersUp = isFirst || Object.values(await checkServers(ctx)).every((problem) => problem === null);
    if (isFirst || !wereUp || !this.wereServersUp) return;
    const message = `drover cannot ${what}: ${cause.replace(/\.?$/, '.')} See: drover logs`;
    // It expires, since only this process can resolve it, and it may die first.
    await raiseAlert(ctx, { key: choreAlertPrefix + what, severity: 'critical', message, expiresInMs: 10 * minuteMs });
    this.hasAlerted = true;
  }
}
