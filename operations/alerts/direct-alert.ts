import { pageEveryMs, type Receiver, receivers } from '../../domain/alerts/receivers.js';
import type { Needs } from '../context.js';

/** A critical alert that cannot be stored, and so goes straight to the log, the webhook and the pager. */
export class DirectAlert {
  private logged: string | null = null;
  private readonly sent = new Map<Receiver, { message: string; atMs: number }>();

  constructor(
    private readonly ctx: Needs<'fleet' | Receiver>,
    private readonly key: string,
  ) {}

  /** A receiver has heard of it, and not yet of its end. */
  get isSent(): boolean {
    return this.sent.size > 0;
  }

  /** For the log alone, when another process tells the receivers. */
  log(message: string): void {
    if (this.logged === null)
      this.ctx.log.error(`Alert: ${message}`, { event: 'alert', key: this.key, severity: 'critical' });
    this.logged ??= message;
  }

  /** Call it for as long as the trouble lasts. Like `resolve`, it throws when a receiver fails, and sends only what is due. */
  raise(message: string): Promise<void> {
    this.log(message);
    return this.forEachReceiver(async (to) => {
      const [last, nowMs] = [this.sent.get(to), this.ctx.clock.nowMs()];
      if (last !== undefined && (to !== 'pager' || nowMs - last.atMs < pageEveryMs)) return;
      await this.send(to, message, null);
      this.sent.set(to, { message, atMs: nowMs });
    });
  }

  resolve(): Promise<void> {
    if (this.logged !== null) this.ctx.log.info(`Resolved: ${this.logged}`, { event: 'resolved', key: this.key });
    this.logged = null;
    return this.forEachReceiver(async (to) => {
      const last = this.sent.get(to);
      if (last !== undefined) await this.send(to, last.message, 'resolved');
      this.sent.delete(to);
    });
  }

  private async forEachReceiver(tell: (to: Receiver) => Promise<void>): Promise<void> {
    const results = await Promise.allSettled(receivers.filter((to) => this.ctx[to] !== null).map(tell));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  private async send(to: Receiver, message: string, ending: 'resolved' | null): Promise<void> {
    const { fleet, redact } = this.ctx;
    await this.ctx[to]?.send({ key: this.key, severity: 'critical', text: redact(message), ending, fleet });
  }
}
