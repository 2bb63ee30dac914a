import { ApiError } from '../../api/client.js';
import { messageOf } from '../../domain/errors.js';
import { sameValue } from '../../domain/instance/spec.js';
import { formatPrice, priceOf } from '../../domain/market/offer.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import type { InstanceView, MarketDeployRequest, OfferView } from '../../domain/views/replies.js';
import { isUnanswered, type Result } from '../data/outcome.js';
import { client } from '../data/session.js';

/** A market that takes longer is followed from the page, so that the next offer need not wait for it. */
const waitSeconds = 3;
const lookEveryMs = 1000;

/** Null while the market has neither confirmed nor denied the rental. */
function resultOf(instance: InstanceView): Result | null {
  const { label, market_id, state, kill_reason, bid_dph } = instance;
  if (market_id == null) return state === 'killed' ? { kind: 'failed', text: `Not rented: ${kill_reason}` } : null;
  if (state === 'killed') return { kind: 'failed', text: `${label} was rented, and ended at once: ${kill_reason}` };
  return { kind: 'done', text: `Rented ${label} at ${formatPrice(priceOf(instance), bid_dph != null)}.` };
}

const mayPass = (error: unknown): boolean => isUnanswered(error) || (error instanceof ApiError && error.status >= 500);

async function look(uuid: string): Promise<Result | null> {
  try {
    return resultOf(await client.instance(uuid));
  } catch (error) {
    return mayPass(error)
      ? null
      : { kind: 'unconfirmed', text: `It was ordered, but cannot be followed: ${messageOf(error)}` };
  }
}

async function follow(uuid: string): Promise<Result> {
  await new Promise((resolve) => setTimeout(resolve, lookEveryMs));
  return (await look(uuid)) ?? follow(uuid);
}

/** The orders of one dialog. One that got no answer is repeated under its key, so that it cannot rent a second machine. */
export class Orders {
  private readonly unanswered = new Map<number, MarketDeployRequest>();

  /** It throws drover's refusal. */
  async place({ id, offer }: OfferView, terms: MarketDeployRequest): Promise<Result> {
    const earlier = this.unanswered.get(id);
    const key = earlier?.key ?? `dashboard-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`;
    const order = { ...terms, offer_id: id, key, wait: waitSeconds };
    if (earlier !== undefined && !sameValue(order, earlier))
      throw new Error('The last order got no answer, and may stand. Repeat it on the same terms to find out.');
    const { uuid } = await client.deploy(order).catch((error: unknown) => {
      if (isUnanswered(error)) this.unanswered.set(id, order);
      else if (!mayPass(error)) this.unanswered.delete(id);
      throw error;
    });
    const text = `Not confirmed yet: ${marketTitleOf(offer)} has not said whether it rented the machine. drover is finding out, so do not order it again.`;
    return (await look(uuid)) ?? { kind: 'unconfirmed', text, later: follow(uuid) };
  }
}
