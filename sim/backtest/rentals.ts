import { downloadUsd } from '../../domain/budget/daily-spend.js';
import { passMark } from '../../domain/budget/guard.js';
import type { Instance, KillCause } from '../../domain/instance/instance.js';
import { type State, stages } from '../../domain/instance/lifecycle.js';
import type { Offer } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { hourMs, toIso } from '../../domain/time.js';
import type { Fate } from '../model/index.js';

/** A stopped machine finishes its proofs in this time, and takes no new ones. */
const drainMs = 4 * 60_000;

export interface Usage {
  /** What it could have proved. */
  proofs: number;
  usd: { starting: number; downloads: number; running: number; draining: number };
}

/** One rented machine in virtual time, with the record that drover would keep of it. */
export class VirtualRental {
  readonly instance: Instance;
  private sinceMs: number;
  private reachedMs: number;

  constructor(
    serial: number,
    offer: Offer,
    private readonly fate: Fate,
    private readonly settings: Settings,
    nowMs: number,
  ) {
    const uuid = `rental-${serial}`;
    this.sinceMs = nowMs;
    this.reachedMs = nowMs;
    this.instance = {
      uuid,
      label: `C.${serial}`,
      market: offer.market,
      market_id: String(serial),
      state: 'loading',
      offer,
      launched_at: toIso(nowMs),
      state_since: toIso(nowMs),
      running_at: null,
      killed_at: null,
      destroyed_at: null,
      bench_rate: null,
      kill_reason: null,
      kill_cause: null,
    };
  }

  stop(): void {
    if (this.instance.state === 'running') this.enter('draining');
    else this.end('stopped');
  }

  /** Lives on until `untilMs`, adding what it costs and proves to `usage`. */
  advance(untilMs: number, usage: Usage): void {
    const { instance } = this;
    while (instance.state !== 'killed') {
      const { state } = instance;
      const { afterMs, cause } = this.nextEvent(state);
      const eventMs = Math.max(this.reachedMs, this.sinceMs + afterMs);
      const hours = (Math.min(eventMs, untilMs) - this.reachedMs) / hourMs;
      this.reachedMs = Math.min(eventMs, untilMs);
      usage.usd[state === 'running' || state === 'draining' ? state : 'starting'] += hours * instance.offer.dph;
      if (state === 'running') usage.proofs += hours * this.fate.rate;
      if (eventMs > untilMs) return;

      if (cause !== null || state === 'running') this.end(cause ?? 'disappeared');
      else this.enter(stages[state].next);
      if (cause === null && state === 'loading') usage.usd.downloads += downloadUsd(instance.offer, this.settings);
      if (cause === null && state === 'params_done') this.benchmark();
    }
  }

  private nextEvent(state: Exclude<State, 'killed'>): { afterMs: number; cause: KillCause | null } {
    const { fate, settings } = this;
    if (state === 'running') return { afterMs: fate.lifetimeSeconds * 1000, cause: 'disappeared' };
    const timeoutMs = settings[stages[state].timeout] * 1000;
    if (state === 'draining') return { afterMs: Math.min(drainMs, timeoutMs), cause: 'stopped' };
    const failure = fate.failure?.state === state ? fate.failure.kind : null;
    const afterMs = fate.seconds[state] * 1000;
    if (failure === 'hangs' || afterMs > timeoutMs) return { afterMs: timeoutMs, cause: 'timeout' };
    return { afterMs, cause: failure === 'vanishes' ? 'disappeared' : null };
  }

  private benchmark(): void {
    this.instance.bench_rate = this.fate.benchRate;
    if (this.fate.benchRate < passMark(this.instance.offer.dph, this.settings)) this.end('bench_failed');
  }

  private enter(state: State): void {
    this.sinceMs = this.reachedMs;
    this.instance.state = state;
    this.instance.state_since = toIso(this.sinceMs);
    if (state === 'running') this.instance.running_at = this.instance.state_since;
  }

  private end(cause: KillCause): void {
    this.enter('killed');
    const at = this.instance.state_since;
    Object.assign(this.instance, { killed_at: at, destroyed_at: at, kill_cause: cause, kill_reason: cause });
  }
}
