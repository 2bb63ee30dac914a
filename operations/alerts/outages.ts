import type { Needs } from '../context.js';
import { type Part, whatIsDown } from '../monitor/readiness.js';
import { keepAlerts, type NewAlert } from './alerts.js';

type Deps = Needs<'embeddedDir' | 'fleet' | 'temporal' | 'webhook'>;

interface Outage {
  trouble: string;
  /** How long it must last. A server that is being restarted is not worth an alert. */
  afterMs: number;
  /** The alert cannot be stored, so it goes straight to the webhook. */
  isUnstored?: true;
}

/** A stalled workflow and a failing step raise alerts of their own. */
const outages: Partial<Record<Part, Outage>> = {
  disk: { trouble: "The embedded servers' disk is full", afterMs: 0, isUnstored: true },
  postgres: { trouble: 'Postgres is down', afterMs: 30_000, isUnstored: true },
  temporal: { trouble: 'Temporal is down', afterMs: 30_000 },
  worker: { trouble: 'Every drover worker is down', afterMs: 30_000 },
};

function alertFor(part: Part): NewAlert {
  const message = `${outages[part]?.trouble}, so nothing is being enforced: machines bill and nothing watches them. Check with: drover doctor. To destroy them all without it: drover panic`;
  return { key: `down:${part}`, severity: 'critical', message };
}

/** Tells the operator when a part of drover stays down. It keeps its state in memory: the part may be the database. */
export class OutageWatch {
  private downSinceMs = new Map<Part, number>();
  private readonly told = new Set<Part>();
  private readonly lastLogged = new Map<Part, boolean>();

  constructor(private readonly ctx: Deps) {}

  async check(): Promise<void> {
    const down = (await whatIsDown(this.ctx)).filter((part) => part in outages);
    const nowMs = this.ctx.clock.nowMs();
    this.downSinceMs = new Map(down.map((part) => [part, this.downSinceMs.get(part) ?? nowMs]));
    const lasting = down.filter(
      (part) => nowMs - (this.downSinceMs.get(part) ?? nowMs) >= (outages[part]?.afterMs ?? 0),
    );

    const isUnstored = (part: Part): boolean => outages[part]?.isUnstored === true;
    for (const part of new Set([...lasting.filter(isUnstored), ...this.told]))
      await this.tell(part, lasting.includes(part));
    // An outage that this process has only just noticed may be one that another has reported.
    if (!down.some(isUnstored) && lasting.length === down.length)
      await keepAlerts(this.ctx, 'down:', lasting.map(alertFor));
  }

  private async tell(part: Part, isDown: boolean): Promise<void> {
    if (isDown === this.told.has(part)) return;
    const { key, severity, message: text } = alertFor(part);
    // A webhook that fails is tried again at the next check, and must not keep the news out of the log.
    if (this.lastLogged.get(part) !== isDown)
      this.ctx.log[isDown ? 'error' : 'info'](`${isDown ? 'Alert' : 'Resolved'}: ${text}`);
    this.lastLogged.set(part, isDown);
    await this.ctx.webhook?.send({ key, severity, text, resolved: !isDown, fleet: this.ctx.fleet });
    this.told[isDown ? 'add' : 'delete'](part);
  }
}
