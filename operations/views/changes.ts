import { setTimeout as sleep } from 'node:timers/promises';
import { readRevisions } from '../../adapters/postgres/revisions.js';
import { type Changes, changeWaitMs, topics } from '../../domain/views/page-data.js';
import type { Needs } from '../context.js';

const lookEveryMs = 200;

/** Tells open pages what has changed. It polls the database, once for all of them and only while one is waiting. */
export class ChangeFeed {
  private look: { revisions: Promise<Changes['revisions']>; expiresMs: number } | null = null;
  private isClosed = false;

  constructor(private readonly ctx: Needs) {}

  /** Answers as soon as the cursor differs from `after`, and otherwise after `changeWaitMs`. */
  async next(after: string | undefined): Promise<Changes> {
    const untilMs = performance.now() + changeWaitMs;
    for (;;) {
      const revisions = await this.revisions();
      const cursor = topics.map((topic) => revisions[topic]).join('');
      if (cursor !== after || this.isClosed || performance.now() >= untilMs) {
        return { now: this.ctx.clock.now(), cursor, revisions };
      }
      await sleep(Math.min(lookEveryMs, Math.max(0, (this.look?.expiresMs ?? 0) - performance.now())) + 1);
    }
  }

  /** Answers those who wait, so that they do not hold up a shutdown. */
  close(): void {
    this.isClosed = true;
  }

  private revisions(): Promise<Changes['revisions']> {
    // A page that has gone does not hold up a shutdown, so its wait can outlast the database.
    if (this.look === null || (!this.isClosed && performance.now() >= this.look.expiresMs)) {
      const look = { revisions: readRevisions(this.ctx.db), expiresMs: Number.POSITIVE_INFINITY };
      const expire = (): void => {
        look.expiresMs = performance.now() + lookEveryMs;
      };
      look.revisions.then(expire, expire);
      this.look = look;
    }
    return this.look.revisions;
  }
}
