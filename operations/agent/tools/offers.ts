import { clipToTokens } from '../../../domain/agent/budget.js';
import { switchJudge } from '../../../domain/agent/cheaper.js';
import { refuseLaunch } from '../../../domain/budget/guard.js';
import { agentUsage } from '../../../domain/budget/usage.js';
import { formatDuration, oneLine } from '../../../domain/format.js';
import { leastBid } from '../../../domain/market/offer.js';
import { appraiser } from '../../../domain/planner/index.js';
import { skipInput } from './inputs.js';
import { hardwareOf, listing, rounded } from './listing.js';
import { defineTool } from './tool.js';

const offersOnPage = 10;

export const getOffers = defineTool({
  name: 'get_offers',
  category: 'read-only',
  description: 'Machines for rent, best value first, with what each would save and when that repays its start.',
  input: { skip: skipInput },
  async read({ skip }, { world, resultTokens }) {
    const { snapshot, settings } = await world.look('with offers');
    const [judge, switchTo] = [appraiser(snapshot), switchJudge(snapshot, settings)];
    const usage = agentUsage(snapshot, settings);
    const ranked = snapshot.offers
      .map((offer) => ({ offer, ...judge.offer(offer), ...switchTo(offer) }))
      .sort((a, b) => Number(a.unfit !== null) - Number(b.unfit !== null) || a.usd_per_proof - b.usd_per_proof);
    const rowOf = ({
      offer,
      expected_rate,
      usd_per_proof,
      unfit,
      startUsd,
      saving,
    }: (typeof ranked)[number]): object => ({
      offer_id: offer.offer_id,
      ...hardwareOf(offer),
      min_bid_dph: (settings.max_bid_instances > 0 && leastBid(offer)) || undefined,
      expected_rate: rounded(expected_rate),
      usd_per_proof: rounded(usd_per_proof),
      start_usd: rounded(startUsd),
      ...(saving &&
        unfit === null && {
          instead_of:
            saving.insteadOf
              .slice(0, 3)
              .map(({ label }) => label)
              .join(' ') + (saving.insteadOf.length > 3 ? ' …' : ''),
          saves_dph: rounded(saving.dph),
          repays_in: formatDuration(saving.repaysInHours * 3600),
        }),
      unfit: unfit === null ? undefined : oneLine(unfit, 100),
      blocked_by: refuseLaunch(usage, offer, settings, 'agent')?.limit,
    });
    const facts = {
      problem: snapshot.offers_problem && oneLine(snapshot.offers_problem, 300),
      offer_filter: clipToTokens(settings.offer_filter, resultTokens / 4),
      cheaper_than_a_running_machine: ranked.filter(({ saving, unfit }) => saving !== null && unfit === null).length,
    };
    const { result, shown } = listing(facts, 'offers', ranked, rowOf, { skip, resultTokens, mostRows: offersOnPage });
    await world.noteShown(shown.map(({ offer }) => offer));
    return result;
  },
});
