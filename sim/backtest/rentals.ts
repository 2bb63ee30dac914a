import { downloadUsd } from '../../domain/budget/daily-spend.js';
import { passMark } from '../../domain/budget/guard.js';
import { currentDph, type Instance, isBid, type KillCause } from '../../domain/instance/instance.js';
import { afterStart, afterStop, type Interruption } from '../../domain/instance/interruptions.js';
import { isStarting, isStopped, type StartStage, type State, stages, timers } from '../../domain/instance/lifecycle.js';
import { priceOf } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { hourMs, toIso } from '../../domain/time.js';
import type { Fate, Spells } from '../model/index.js';

/** A stopped machine finishes its proofs in this time, and takes no new ones. */
const drainMs = 4 * 60_000;
const resumeMs = 5 * 60_000;
/** The work in hand that is lost with a bid. */
const lostWorkHours = 2 / 60;

export interface Usage {
  /** What it could have proved. */
  proofs: number;
  usd: { starting: number; downloads: number; running: number; draining: number; stopped: number };
}

interface Event {
  atMs: number;
  happen(usage: Usage): void;
}

/** One rented machine in virtual time, with the record that drover would keep of it. */
export class VirtualRental {
  readonly instance: Instance;
  private readonly fate: Fate;
  private readonly spells: Spells;
  private sinceMs: number;
  private reachedMs: number;
  /** When a rival beats its bid, now or next. */
  private rival = { fromMs: Number.POSITIVE_INFINITY, toMs: Number.POSITIVE_INFINITY };
  /** The state that it was stopped in, and the time that it had spent there. */
  private left: { state: State; usedMs: number } = { state: 'running', usedMs: 0 };

  constructor(
    serial: number,
    rented: Pick<Instance, 'offer' | 'bid_dph'>,
    luck: { fate: Fate; spells: Spells },
    private readonly settings: Settings,
    nowMs: number,
  ) {
    this.fate = luck.fate;
    this.spells = luck.spells;
    this.sinceMs = nowMs;
    this.reachedMs = nowMs;
    this.instance = {
      uuid: `rental-${serial}`,
      label: `C.${serial}`,
      market: rented.offer.market,
      market_id: String(serial),
      state: 'loading',
      ...rented,
      interruptions: [],
      launched_at: toIso(nowMs),
      state_since: toIso(nowMs),
      running_at: null,
      killed_at: null,
      destroyed_at: null,
      bench_rate: null,
      kill_reason: null,
      kill_cause: null,
    };
    if (isBid(this.instance)) this.drawRival(nowMs);
  }

  stop(): void {
    if (this.instance.state === 'running') this.enter('draining');
    else this.end('stopped');
  }

  park(): void {
    this.left = { state: 'running', usedMs: this.reachedMs - this.sinceMs };
    this.enter('draining');
    this.instance.parking = true;
  }

  unpark(isFree: boolean): void {
    if (isFree) this.resume();
    else this.instance.unpark_refused_at = toIso(this.reachedMs);
  }

  /** Lives on until `untilMs`, adding what it costs and proves to `usage`. */
  advance(untilMs: number, usage: Usage): void {
    const { instance } = this;
    while (instance.state !== 'killed') {
      const { state } = instance;
      const [own, market] = [this.ownEvent(state), this.marketEvent()];
      const event = market !== null && market.atMs < own.atMs ? market : own;
      const eventMs = Math.max(this.reachedMs, event.atMs);
      const hours = (Math.min(eventMs, untilMs) - this.reachedMs) / hourMs;
      this.reachedMs = Math.min(eventMs, untilMs);
      const kind = state === 'running' || state === 'draining' ? state : isStopped(state) ? 'stopped' : 'starting';
      usage.usd[kind] += hours * currentDph(instance);
      if (state === 'running') usage.proofs += hours * this.fate.rate;
      if (eventMs > untilMs) return;
      event.happen(usage);
    }
  }

  private ownEvent(state: Exclude<State, 'killed'>): Event {
    const after = (ms: number, happen: Event['happen']): Event => ({ atMs: this.sinceMs + ms, happen });
    if (state === 'running') return after(this.fate.lifetimeSeconds * 1000, () => this.end('disappeared'));
    const timeoutMs = this.settings[timers[state].timeout] * 1000;
    if (state === 'draining')
      return after(Math.min(drainMs, timeoutMs), () =>
        this.instance.parking ? this.interrupt('parked') : this.end('stopped'),
      );
    if (state === 'resuming') return after(resumeMs, () => this.goOn());
    const failure = this.fate.failure?.state === state ? this.fate.failure.kind : null;
    if (!isStarting(state) || failure === 'hangs' || this.fate.seconds[state] * 1000 > timeoutMs)
      return after(timeoutMs, () => this.end('timeout'));
    return after(this.fate.seconds[state] * 1000, (usage) =>
      failure === 'vanishes' ? this.end('disappeared') : this.finish(state, usage),
    );
  }

  private marketEvent(): Event | null {
    const { state } = this.instance;
    if (!isBid(this.instance) || state === 'draining') return null;
    if (state !== 'outbid') return { atMs: this.rival.fromMs, happen: (usage) => this.lose(usage) };
    return {
      atMs: this.rival.toMs,
      happen: () => {
        this.drawRival(this.reachedMs);
        this.resume();
      },
    };
  }

  private finish(stage: StartStage, usage: Usage): void {
    const { instance, fate, settings } = this;
    this.enter(stages[stage].next);
    if (stage === 'loading') usage.usd.downloads += downloadUsd(instance.offer, settings);
    if (stage !== 'params_done') return;
    instance.bench_rate = fate.benchRate;
    if (fate.benchRate < passMark(priceOf(instance), settings)) this.end('bench_failed');
  }

  /** A download goes on where it was, and a benchmark begins again. */
  private lose(usage: Usage): void {
    const { state } = this.instance;
    if (state !== 'resuming')
      this.left = { state, usedMs: state === 'params_done' ? 0 : this.reachedMs - this.sinceMs };
    if (state === 'running') usage.proofs = Math.max(0, usage.proofs - lostWorkHours * this.fate.rate);
    this.interrupt('outbid');
  }

  private interrupt(cause: Interruption['cause']): void {
    this.instance.interruptions = afterStop(this.instance, cause, toIso(this.reachedMs));
    this.instance.parking = false;
    this.enter(cause);
  }

  private resume(): void {
    this.instance.interruptions = afterStart(this.instance, toIso(this.reachedMs));
    this.enter('resuming');
  }

  private goOn(): void {
    this.enter(this.left.state);
    this.sinceMs -= this.left.usedMs;
  }

  private drawRival(fromMs: number): void {
    const { after, stays } = this.spells('rival');
    this.rival = { fromMs: fromMs + after * 1000, toMs: fromMs + (after + stays) * 1000 };
  }

  private enter(state: State): void {
    this.sinceMs = this.reachedMs;
    this.instance.state = state;
    this.instance.state_since = toIso(this.sinceMs);
    if (state === 'running') this.instance.running_at ??= this.instance.state_since;
  }

  private end(cause: KillCause): void {
    this.enter('killed');
    const at = this.instance.state_since;
    Object.assign(this.instance, { killed_at: at, destroyed_at: at, kill_cause: cause, kill_reason: cause });
  }
}
