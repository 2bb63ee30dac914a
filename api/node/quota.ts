import type { IncomingMessage } from 'node:http';
import { HttpError, rateWindowSeconds, tooManyRequests } from '../server.js';
import { Turns } from './turns.js';

export const smallBodyBytes = 8 * 1024;

const requestsPerWindow = 500;
const mostInFlight = { small: 64, large: 4 };
const burstBytes = 4 * 1024 * 1024;
/** Three times what the runner sends of one log at most, which is 200 kB every 5 seconds. */
const bytesPerSecond = 128 * 1024;

/** A sender that repeats a refused request at once would keep the process busy refusing, so its answers are spaced out. */
const msBetweenRefusals = 5;
const longestHoldMs = 2000;

export class OverQuota extends HttpError {
  constructor(
    message: string,
    /** How long the answer should wait. */
    readonly holdMs: number,
  ) {
    super(429, message);
  }
}

export type BodySize = keyof typeof mostInFlight;

/** What one machine may send of one kind of request. Each method that refuses throws `OverQuota`. */
export class Quota {
  readonly turns = new Turns();
  private readonly inFlight = new Set<IncomingMessage>();
  private window = { endMs: 0, requests: 0 };
  private balance = { bytes: burstBytes, atMs: 0 };
  private nextRefusalMs = 0;

  constructor(private readonly size: BodySize) {}

  /** The request is in flight until `leave`, or until its connection closes. */
  enter(request: IncomingMessage, nowMs: number): void {
    if (nowMs >= this.window.endMs) this.window = { endMs: nowMs + rateWindowSeconds * 1000, requests: 0 };
    if (this.window.requests >= requestsPerWindow)
      throw this.refusal(tooManyRequests(requestsPerWindow).message, nowMs);
    for (const each of this.inFlight) if (each.socket.destroyed) this.leave(each);
    const most = mostInFlight[this.size];
    if (this.inFlight.size >= most) {
      throw this.refusal(`Too many requests at once: the limit is ${most} of this kind for each machine.`, nowMs);
    }
    this.requireBytesLeft(0, nowMs);
    this.window.requests += 1;
    this.inFlight.add(request);
  }

  leave(request: IncomingMessage): void {
    this.inFlight.delete(request);
  }

  /** `ownBytes` have been charged already for the request that asks, and do not count against it. */
  requireBytesLeft(ownBytes: number, nowMs: number): void {
    if (this.bytesLeft(nowMs) + ownBytes > 0) return;
    throw this.refusal(
      `Too much data: the limit is ${bytesPerSecond} bytes a second of this kind for each machine.`,
      nowMs,
    );
  }

  /** The balance may go below zero, so that a request of any permitted size has its turn. */
  charge(bytes: number, nowMs: number): void {
    this.balance = { bytes: this.bytesLeft(nowMs) - bytes, atMs: nowMs };
  }

  private refusal(message: string, nowMs: number): OverQuota {
    const holdMs = Math.min(Math.max(0, this.nextRefusalMs - nowMs), longestHoldMs);
    this.nextRefusalMs = nowMs + holdMs + msBetweenRefusals;
    return new OverQuota(message, holdMs);
  }

  private bytesLeft(nowMs: number): number {
    return Math.min(burstBytes, this.balance.bytes + ((nowMs - this.balance.atMs) * bytesPerSecond) / 1000);
  }
}
