import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../sim/model/index.js';
import { crashes } from './mischief.js';
import { insist } from './patience.js';
import type { Stage } from './stage.js';

const stepPatienceMs = 45_000;

/** The steps of a machine that is interrupted, with crashes thrown in as each begins. */
class Play {
  readonly struck: string[] = [];
  private readonly crashing: Promise<unknown>[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly random: Random,
  ) {}

  private get api() {
    return this.stage.apis[0].api;
  }

  async loseAndWin(): Promise<void> {
    const [vast] = this.stage.markets;
    const { uuid, id } = await this.rent(true);
    await sleep(this.random.between(0, 2000));
    const leave = vast.intrude(id, this.random, 'on demand');
    await this.amidCrash(() => this.untilIn(uuid, 'outbid')).finally(leave);
    await this.amidCrash(() => this.untilIn(uuid, 'running'));
  }

  async parkAndUnpark(): Promise<void> {
    const [vast] = this.stage.markets;
    const { uuid, id } = await this.rent(false);
    await this.untilIn(uuid, 'running');
    const step = async (verb: 'park' | 'unpark', state: string): Promise<void> => {
      await this.soon(() => this.api[verb](uuid));
      await this.amidCrash(() => this.untilIn(uuid, state));
    };
    await step('park', 'parked');
    const leave = vast.intrude(id, this.random, 'on demand');
    await step('unpark', 'parked').finally(leave);
    await step('unpark', 'running');
  }

  async finish(): Promise<void> {
    await Promise.all(this.crashing);
  }

  private async rent(isBid: boolean): Promise<{ uuid: string; id: string }> {
    const [vast] = this.stage.markets;
    const offer_id = this.random.pick(vast.offerIds);
    await this.api.resume();
    const { uuid } = await this.api.deploy({ offer_id, bid_dph: isBid ? vast.floorOf(offer_id) : undefined });
    return { uuid, id: (await this.api.instance(uuid)).market_id };
  }

  private amidCrash(step: () => Promise<void>): Promise<void> {
    // One of them waits for a create.
    const { name, strike } = this.random.pick(crashes.filter((each) => !each.name.includes('mid-create')));
    this.stage.log(`chaos: ${name}`);
    this.crashing.push(Promise.resolve(strike(this.stage, this.random)).then((hit) => hit && this.struck.push(name)));
    return step();
  }

  /** Asks again while drover is away. */
  private async soon<T>(ask: () => Promise<T>, endMs = Date.now() + stepPatienceMs): Promise<T> {
    return ask().catch((error) => {
      if (error.status === 409 || Date.now() > endMs) throw error;
      return sleep(300).then(() => this.soon(ask, endMs));
    });
  }

  private async untilIn(uuid: string, wanted: string): Promise<void> {
    for (const endMs = Date.now() + stepPatienceMs; ; await sleep(300)) {
      const { state, kill_reason } = await this.soon(() => this.api.instance(uuid));
      if (state === wanted) return;
      if (state === 'killed' || Date.now() > endMs)
        throw new Error(`${uuid} is ${state} (${kill_reason}), not ${wanted}`);
    }
  }
}

/**
 * Random requests seldom let one machine live through all this, so a seed ends by insisting on it. A machine may still
 * fail or be outbid by itself, and then another is rented. Answers with the crashes that struck.
 */
export async function playInterruptions(stage: Stage, random: Random): Promise<string[]> {
  const { api } = stage.apis[0];
  stage.llm.isCalm = true;
  await insist('room for the interruptions', async () => {
    const live = await api.instances({ live: true });
    for (const { uuid, state } of live.slice(2)) if (state !== 'killed') await api.kill(uuid);
    return live.length <= 2;
  });
  const play = new Play(stage, random);
  await insist('a bid to lose, and return to work', () => play.loseAndWin());
  await insist('a machine to be parked, refused a start, and unparked', () => play.parkAndUnpark());
  await play.finish();
  return play.struck;
}
