import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../domain/errors.js';
import { isBid } from '../../domain/instance/instance.js';
import { isStock, leastBid } from '../../domain/market/offer.js';
import type { ReleasedOffer } from '../../domain/views/released.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { actingAs } from '../../operations/audit/record.js';
import type { Context } from '../../operations/context.js';
import { release } from '../../operations/instance/holds.js';
import { deploy } from '../../operations/instance/operator-launch.js';
import { switchForOperator } from '../../operations/instance/parking.js';
import { changeSettings, readSettings } from '../../operations/settings.js';
import { listInstances, showInstance } from '../../operations/views/instances.js';
import { listOffers } from '../../operations/views/offers.js';
import { overview } from '../../operations/views/overview.js';
import type { WorkQueue } from '../../sim/machines/work-queue.js';

const lookEveryMs = 1000;
const slowShare = 0.1;
/** A bid must be expected to do this much more than is lacking. */
const headroom = 1.1;
const bidsTried = 3;

const isRunning = ({ state }: InstanceView): boolean => state === 'running';
const rateOf = (instance: InstanceView): number => instance.bench_rate ?? 0;

/** Plays an operator, and one bad host. It gives way as soon as somebody else changes a setting. */
class Tour {
  private settings: unknown;

  constructor(
    private readonly ctx: Context,
    private readonly queue: WorkQueue,
    private readonly signal: AbortSignal,
  ) {}

  async play(): Promise<void> {
    const { ctx } = this;
    this.settings = await readSettings(ctx);
    await this.until(async () => {
      const { running_proofs_hr, goal_proofs_hr } = await overview(ctx);
      return running_proofs_hr >= 0.95 * goal_proofs_hr && (await this.live()).every(isRunning);
    });
    await changeSettings(ctx, { max_bid_instances: 1, max_parked: 1 });
    this.settings = await readSettings(ctx);
    await this.relieveByBid();
    const victim = (await this.live()).find((each) => isRunning(each) && !isBid(each));
    if (victim !== undefined) this.queue.slowDown(victim.label, slowShare, Date.now());
  }

  private async until(holds: () => Promise<boolean>): Promise<void> {
    do {
      await sleep(lookEveryMs, undefined, { signal: this.signal });
      if (!isDeepStrictEqual(await readSettings(this.ctx), this.settings)) throw new Error('a setting was changed');
    } while (!(await holds()));
  }

  /** The slowest first. */
  private async live(): Promise<InstanceView[]> {
    return (await listInstances(this.ctx, { limit: 100, live: true })).sort((a, b) => rateOf(a) - rateOf(b));
  }

  /** The smallest that keeps the goal without `relieved`. A larger one would make other machines surplus. */
  private async offerToRelieve(relieved: InstanceView): Promise<ReleasedOffer | undefined> {
    const { running_proofs_hr, goal_proofs_hr } = await overview(this.ctx);
    const lacking = Math.max(goal_proofs_hr - running_proofs_hr + rateOf(relieved), rateOf(relieved) / 2);
    const taken = new Set((await this.live()).map(({ offer }) => offer.machine_id));
    return (await listOffers(this.ctx)).offers
      .filter(({ offer }) => leastBid(offer) !== null && !taken.has(offer.machine_id))
      .filter(({ appraisal }) => appraisal.unfit === null && appraisal.expected_rate >= headroom * lacking)
      .sort((a, b) => a.appraisal.expected_rate - b.appraisal.expected_rate)[0]?.offer;
  }

  /** Rents a bid, and parks the machine whose work that takes over. The hold keeps the planner from stopping either. */
  private async relieveByBid(): Promise<void> {
    const { ctx } = this;
    for (let tried = 0; tried < bidsTried; tried++) {
      const slowest = (await this.live()).find((each) => isRunning(each) && !isStock(each.offer));
      const offer = slowest && (await this.offerToRelieve(slowest));
      if (slowest === undefined || offer === undefined) return;
      const { uuid } = await deploy(ctx, { offerId: offer.offer_id, bidDph: leastBid(offer) ?? 0, holdSeconds: 45 });
      await this.until(async () => ['running', 'killed'].includes((await showInstance(ctx, uuid)).state));
      if ((await release(ctx, uuid)).state !== 'running') continue;
      await switchForOperator(ctx, 'park', slowest.uuid, 'a bid has taken over its work');
      return;
    }
  }
}

/** Shows a new demo's visitor what a fleet at its target would not. Answers with the way to stop it. */
export function startTour(ctx: Context, queue: WorkQueue): () => Promise<void> {
  const stopping = new AbortController();
  const playing = new Tour(actingAs(ctx, { by: 'demo-script', via: 'api' }), queue, stopping.signal)
    .play()
    .catch((error) => stopping.signal.aborted || ctx.log.info(`The demo's script has stopped: ${messageOf(error)}`));
  return async () => {
    stopping.abort();
    await playing;
  };
}
