import { shownPrice } from '../../domain/budget/agreed-price.js';
import { messageOf } from '../../domain/errors.js';
import { formatDph, formatRate, plural } from '../../domain/format.js';
import { describeGpus, isStock, leastBid } from '../../domain/market/offer.js';
import { readNumber } from '../../domain/quantities.js';
import type { UnitWords } from '../../domain/unit.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import type { OfferView } from '../../domain/views/replies.js';
import { client } from '../data/session.js';
import { currentUnit } from '../data/unit.js';
import { confirm } from '../parts/confirm.js';

function numberIn(name: string, typed: string | undefined): number | undefined {
  if (typed === undefined) return undefined;
  const value = readNumber(typed);
  if (value === null || value <= 0) throw new Error(`${name} must be a number above 0, not "${typed}".`);
  return value;
}

const fieldsIn = (unit: UnitWords) => [
  { name: 'disk', label: 'Disk in GB', description: 'Leave it blank for disk_gb.' },
  {
    name: 'cost',
    label: `Highest cost per ${unit.one}`,
    description: 'Sets the pass mark. Leave it blank for the settings.',
  },
  { name: 'hold', label: 'Hold for', description: 'Such as 4h, to keep it for debugging. Optional.' },
];

const bidField = (floor: number) => ({
  name: 'bid',
  label: 'Bid in dollars an hour',
  description: `At least ${floor.toFixed(4)}, disk included. A bid can be outbid at any time. Leave it blank to rent on demand.`,
});

/** Rents in order and stops at the first refusal. Confirming again goes on from there. */
export function askToDeploy(offers: readonly OfferView[], onRented: (offerId: number) => void): void {
  const dph = offers.reduce((sum, { offer }) => sum + offer.dph, 0);
  const unit = currentUnit();
  const remaining = [...offers];
  const [only, another] = offers;
  const floor = only !== undefined && another === undefined ? leastBid(only.offer) : null;
  confirm({
    title: `Rent ${plural(offers.length, 'machine')} for ${formatDph(dph)}${floor === null ? '' : ', or by bid'}?`,
    consequence: (
      <>
        <ul className="bullets">
          {offers.map(({ id, offer, appraisal }) => (
            <li key={id}>
              <strong>{describeGpus(offer)}</strong> on {marketTitleOf(offer)},{' '}
              {!isStock(offer) ? `host ${offer.machine_id}` : (offer.location ?? id)}, {formatDph(offer.dph)}, about{' '}
              {formatRate(appraisal.expected_rate)} {unit.perHour}. {appraisal.unfit}
            </li>
          ))}
        </ul>
        <p>Billing starts at once. The limits apply, and the agent may stop what exceeds the goal unless it is held.</p>
      </>
    ),
    fields: [...fieldsIn(unit), ...(floor === null ? [] : [bidField(floor)])],
    verb: 'Deploy',
    async act(answers) {
      const disk = numberIn('The disk', answers.disk);
      const cost = numberIn(`The cost per ${unit.one}`, answers.cost);
      const bid_dph = numberIn('The bid', answers.bid);
      // The prices shown are for disk_gb, and a disk is paid by its size.
      const diskFactor = disk === undefined ? 1 : disk / (await client.config()).disk_gb;
      for (const { id, offer } of [...remaining]) {
        const min_rate = cost && Math.ceil((bid_dph ?? offer.dph) / cost);
        const max_price_dph = shownPrice(offer.dph + (offer.disk_dph ?? 0) * (diskFactor - 1)).ceilingDph;
        await client
          .deploy({ offer_id: id, max_price_dph, bid_dph, disk, min_rate, hold: answers.hold })
          .catch((error: unknown) => {
            const done = offers.length - remaining.length;
            throw new Error(`${done > 0 ? `Rented ${done} of ${offers.length}. ` : ''}${messageOf(error)}`);
          });
        remaining.shift();
        onRented(id);
      }
      return `Rented ${plural(offers.length, 'machine')}${bid_dph === undefined ? '' : ` at a bid of ${formatDph(bid_dph)}`}.`;
    },
  });
}
