import type { Needs } from '../context.js';

/** A critical alert that cannot be stored, and so goes straight to the log and the webhook. */
export class DirectAlert {
  private logged: string | null = null;
  private sent: string | null = null;

  constructor(
    private readonly ctx: Needs<'fleet' | 'webhook'>,
    private readonly key: string,
  ) {}

  /** The webhook has heard of it, and not yet of its end. */
  get isSent(): boolean {
    return this.sent !== null;
  }

  /** For the log alone, when another process tells the webhook. */
  log(message: string): void {
    if (this.logged === null)
      this.ctx.log.error(`Alert: ${message}`, { event: 'alert', key: this.key, severity: 'critical' });
    this.logged ??= message;
  }

  /** Like `resolve`, it throws when the webhook fails, and does nothing once it has succeeded. */
  async raise(message: string): Promise<void> {
    this.log(message);
    if (this.sent !== null) return;
    await this.send(message, false);
    this.sent = message;
  }

  async resolve(): Promise<void> {
    if (this.logged !== null) this.ctx.log.info(`Resolved: ${this.logged}`, { event: 'resolved', key: this.key });
    this.logged = null;
    if (this.sent !== null) await this.send(this.sent, true);
    this.sent = null;
  }

  private async send(message: string, resolved: boolean): Promise<void> {
    const { webhook, fleet, redact } = this.ctx;
    await webhook?.send({
      key: this.key,
      severity: 'critical',
      text: redact(message),
      ending: resolved ? 'resolved' : null,
      fleet,
    });
  }
}
