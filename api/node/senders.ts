import { minuteMs } from '../../domain/time.js';
import { type BodySize, Quota } from './quota.js';
import { Turns } from './turns.js';

export type RequestKind = 'log' | 'heartbeat' | 'report';

/** Whoever sends under one token or name. Its quotas are apart, so a flood of one kind or size blocks no other. */
export class Sender {
  /** The last look-up found a live instance for it. */
  isKnown = false;
  seenAtMs = 0;
  readonly lookUps = new Turns();
  private readonly quotas = new Map<string, Quota>();

  quota(kind: RequestKind, size: BodySize): Quota {
    const quota = this.quotas.get(`${size} ${kind}`) ?? new Quota(size);
    this.quotas.set(`${size} ${kind}`, quota);
    return quota;
  }
}

const sweepMs = 10_000;
const knownIdleMs = 10 * minuteMs;

/** The senders that were heard lately. Anyone can invent a token, so those that are not known are soon forgotten. */
export class Senders {
  private readonly byKey = new Map<string, Sender>();
  private sweptAtMs = 0;

  isKnown(key: string): boolean {
    return this.byKey.get(key)?.isKnown ?? false;
  }

  get(key: string, nowMs: number): Sender {
    if (nowMs - this.sweptAtMs > sweepMs) this.sweep(nowMs);
    const sender = this.byKey.get(key) ?? new Sender();
    sender.seenAtMs = nowMs;
    this.byKey.set(key, sender);
    return sender;
  }

  private sweep(nowMs: number): void {
    this.sweptAtMs = nowMs;
    for (const [key, { isKnown, seenAtMs }] of this.byKey) {
      if (nowMs - seenAtMs > (isKnown ? knownIdleMs : sweepMs)) this.byKey.delete(key);
    }
  }
}
