import type { Context } from '../context.js';
import { whatIsDown } from '../monitor/readiness.js';
import { keepAlerts, type NewAlert } from './alerts.js';

const waitLimitMs = 30_000;
const names: Record<string, string> = { postgres: 'Postgres', temporal: 'Temporal', worker: 'Every drover worker' };

function alertFor(part: string): NewAlert {
  const message = `${names[part]} is down, so machines bill and nothing watches them. Check with: drover doctor. To destroy them all without it: drover panic`;
  return { key: `down:${part}`, severity: 'critical', message };
}

/** Tells the operator when a part of drover stays down. It keeps its state in memory: the part may be the database. */
export class OutageWatch {
  private downSinceMs = new Map<string, number>();
  private toldOfDatabase = false;

  constructor(private readonly ctx: Context) {}

  async check(): Promise<void> {
    const down = await whatIsDown(this.ctx);
    this.downSinceMs = new Map(down.map((part) => [part, this.downSinceMs.get(part) ?? this.ctx.clock.nowMs()]));
    const lasting = [...this.downSinceMs]
      .filter(([, sinceMs]) => this.ctx.clock.nowMs() - sinceMs >= waitLimitMs)
      .map(([part]) => part);
    await this.tellOfDatabase(lasting.includes('postgres'));
    // An outage that this process has only just noticed may be one that another has reported.
    if (!down.includes('postgres') && lasting.length === down.length)
      await keepAlerts(this.ctx, 'down:', lasting.map(alertFor));
  }

  private async tellOfDatabase(isDown: boolean): Promise<void> {
    if (isDown === this.toldOfDatabase) return;
    const { key, severity, message: text } = alertFor('postgres');
    await this.ctx.webhook?.send({ key, severity, text, resolved: !isDown, fleet: this.ctx.fleet });
    this.ctx.log[isDown ? 'error' : 'info'](`${isDown ? 'Alert' : 'Resolved'}: ${text}`);
    this.toldOfDatabase = isDown;
  }
}
