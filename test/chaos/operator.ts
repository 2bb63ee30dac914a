import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type DroverClient } from '../../api/client.js';
import type { Random } from '../../sim/model/index.js';
import type { Accepted } from './judges.js';
import type { Stage } from './stage.js';

type Request = (this: Operator, api: DroverClient) => Promise<void>;

/** Sends requests at random, to any API and without waiting for replies, and notes how they were answered. */
export class Operator {
  readonly accepted: Accepted[] = [];
  readonly serverErrors: string[] = [];
  private readonly underWay: Promise<unknown>[] = [];
  private readonly resumes: Promise<unknown>[] = [];
  private mayResume = true;

  constructor(
    private readonly stage: Stage,
    private readonly random: Random,
  ) {}

  async play(signal: AbortSignal): Promise<void> {
    const { random, stage } = this;
    const requests = [this.launch, this.launch, this.kill, this.kill, this.park, this.unpark, this.say, this.resume];
    while (!signal.aborted) {
      this.send(random.pick(requests));
      await sleep(random.between(0, 2 * stage.pace.requestGapMs));
    }
    await Promise.all(this.underWay);
  }

  /** For 8 seconds, asks for more machines than the limits allow: a drover that ought to be paused and is not will rent. */
  async pressForLaunches(): Promise<void> {
    for (let count = 0; count < 16; count += 1) {
      this.send(this.launch);
      await sleep(500);
    }
  }

  /** For a time in which a pause has to hold. The other requests go on. */
  async withoutResuming<T>(work: () => Promise<T>): Promise<T> {
    this.mayResume = false;
    await Promise.allSettled(this.resumes);
    return work().finally(() => {
      this.mayResume = true;
    });
  }

  private send(request: Request): void {
    const answered = request.call(this, this.random.pick(this.stage.apis).api).catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.status === 500) this.serverErrors.push(String(error));
    });
    this.underWay.push(answered);
  }

  private note(request: Accepted['request'], subject: string): void {
    this.accepted.push({ request, subject, atMs: Date.now() });
  }

  private async launch(api: DroverClient): Promise<void> {
    const market = this.random.pick(this.stage.markets);
    const offer_id = this.random.pick(market.offerIds);
    const bid_dph = this.random.chance(0.4) ? market.floorOf?.(offer_id) : undefined;
    this.note('launch', (await api.deploy({ offer_id, bid_dph })).uuid);
  }

  private async park(api: DroverClient): Promise<void> {
    const fit = (await api.instances({ live: true })).filter(
      ({ state, market, bid_dph }) => state === 'running' && market === 'vast' && !bid_dph,
    );
    if (fit.length > 0) await api.park(this.random.pick(fit).uuid);
  }

  private async unpark(api: DroverClient): Promise<void> {
    const parked = (await api.instances({ live: true })).filter(({ state }) => state === 'parked');
    if (parked.length > 0) await api.unpark(this.random.pick(parked).uuid);
  }

  private async kill(api: DroverClient): Promise<void> {
    // Mostly those that have a machine, or on a slow computer no launch would live to be rented.
    const sparesUnrented = this.random.chance(0.85);
    const victims = (await api.instances({ live: true })).filter(
      ({ state, market_id }) => state !== 'killed' && !(sparesUnrented && market_id === null),
    );
    if (victims.length === 0) return;
    // Those on Vast live longer, to be outbid, parked and started again.
    const { uuid } = this.random.pick(victims, ({ market }) => (market === 'vast' ? 1 : 3));
    await api.kill(uuid, { drain: this.random.chance(0.3) });
    this.note('kill', uuid);
  }

  private async say(api: DroverClient): Promise<void> {
    const text = `Message ${this.random.between().toString(36).slice(2)}.`;
    await api.say(text);
    this.note('message', text);
  }

  /** Faults pause launching, and a paused fleet would meet none of the later ones. */
  private async resume(api: DroverClient): Promise<void> {
    if (!this.mayResume) return;
    const resuming = api.resume();
    this.resumes.push(resuming);
    await resuming;
  }
}
