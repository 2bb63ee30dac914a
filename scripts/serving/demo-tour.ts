import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../domain/errors.js';
import { isStock, leastBid } from '../../domain/market/offer.js';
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
/** A bid must be expected to do this much more than the machine that it relieves. */
const headroom = 1.1;
const bidsTried = 3;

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
      return running_proofs_hr >= 0.95 * goal_proofs_hr;
    });
    await changeSettings(ctx, { max_bid_instances: 1, max_parked: 1 });
    this.settings = await readSettings(ctx);
    await this.relieveByBid();
    const [fastest] = (await this.running())
      .filter((each) => each.bid_dph == null)
      .sort((a, b) => rateOf(b) - rateOf(a));
    if (fastest !== undefined) this.queue.slowDown(fastest.label, slowShare, Date.now());
  }

  private async until(holds: () => Promise<boolean>): Promise<void> {
    do {
      await sleep(lookEveryMs, undefined, { signal: this.signal });
      if (!isDeepStrictEqual(await readSettings(this.ctx), this.settings)) throw new Error('a setting was changed');
    } while (!(await holds()));
  }

  private async running(): Promise<InstanceView[]> {
    return (await listInstances(this.ctx, { limit: 100, live: true })).filter(({ state }) => state === 'running');
  }

  /** Rents a bid, and parks the machine whose work that takes over. The hold keeps the planner from stopping either. */
  private async relieveByBid(): Promise<void> {
    const { ctx } = this;
    for (let tried = 0; tried < bidsTried; tried++) {
      const running = await this.running();
      const [slowest] = running.filter(({ offer }) => !isStock(offer)).sort((a, b) => rateOf(a) - rateOf(b));
      if (slowest === undefined) return;
      const { offer } =
        (await listOffers(ctx)).offers.find(
          ({ offer, appraisal }) =>
            appraisal.unfit === null &&
            appraisal.expected_rate >= headroom * rateOf(slowest) &&
            leastBid(offer) !== null &&
            !running.some((each) => each.offer.machine_id === offer.machine_id),
        ) ?? {};
      if (offer === undefined) return;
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
