import { exactDph, formatDph } from '../../domain/format.js';
import { leastBid } from '../../domain/market/offer.js';
import { readDuration, readNumber } from '../../domain/quantities.js';
import { holdTime } from '../../domain/schemas/requests.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { diskGbRange } from '../../domain/schemas/settings/rental.js';
import { unitWords } from '../../domain/unit.js';
import type { ReleasedOffer } from '../../domain/views/released.js';
import type { Answers, Field } from '../parts/confirm.js';
import { durationField } from '../parts/duration-field.js';

export interface Choices {
  diskGb: number;
  usdPerProof: number | undefined;
  bidDph: number | undefined;
  holdSeconds: number | undefined;
}

function positive(typed = ''): number | undefined {
  const value = readNumber(typed);
  return value !== null && value > 0 ? value : undefined;
}

/** What cannot be read counts as blank here, while its field refuses it. */
export const choicesIn = ({ disk, cost, bid, hold = '' }: Answers, settings: Settings): Choices => ({
  diskGb: positive(disk) ?? settings.disk_gb,
  usdPerProof: positive(cost),
  bidDph: positive(bid),
  holdSeconds: holdField.check?.(hold, {}) ? undefined : (readDuration(hold) ?? undefined),
});

/** The listed prices are for `disk_gb`, and a disk is paid by its size. */
export function withDisk(offer: ReleasedOffer, diskGb: number, settings: Settings): ReleasedOffer {
  const more = (offer.disk_dph ?? 0) * (diskGb / settings.disk_gb - 1);
  return { ...offer, dph: offer.dph + more, min_bid_dph: offer.min_bid_dph && offer.min_bid_dph + more };
}

export const allowsBids = (settings: Settings | undefined): boolean => (settings?.max_bid_instances ?? 0) > 0;

function diskField(offers: readonly ReleasedOffer[], { disk_gb }: Settings): Field {
  const { min } = diskGbRange;
  const max = Math.floor(Math.min(diskGbRange.max, ...offers.flatMap((offer) => offer.max_disk_gb ?? [])));
  return {
    name: 'disk',
    label: 'Disk in GB',
    description: `Leave it blank for ${disk_gb}.`,
    check(typed) {
      const gb = positive(typed) ?? 0;
      return gb >= min && gb <= max ? null : `Give a number from ${min} to ${max}.`;
    },
  };
}

const costField = ({ unit }: Settings): Field => ({
  name: 'cost',
  label: `Highest cost per ${unitWords(unit).one}`,
  description: 'In dollars. It can only raise the pass mark. Optional.',
  check: (typed) => (positive(typed) === undefined ? 'Give a number above 0, such as 0.008.' : null),
});

const holdField = durationField(
  { name: 'hold', label: 'Hold for', description: 'Such as 4h, to keep it for debugging. Optional.' },
  holdTime,
);

const bidField = (listed: ReleasedOffer, floor: number, settings: Settings): Field => ({
  name: 'bid',
  label: 'Bid in dollars an hour',
  description: `At least ${floor.toFixed(4)} with ${settings.disk_gb} GB of disk, which it includes. It can be outbid at any time. Leave it blank to rent on demand.`,
  check(typed, answers) {
    const offer = withDisk(listed, choicesIn(answers, settings).diskGb, settings);
    const [bid, least] = [positive(typed) ?? 0, leastBid(offer) ?? offer.dph];
    return bid >= least && bid <= offer.dph
      ? null
      : `Give a bid from ${exactDph(least)} to the on-demand price of ${formatDph(offer.dph)}.`;
  },
});

export function deployFields(offers: readonly ReleasedOffer[], settings: Settings): Field[] {
  const [only, another] = offers;
  const floor = only && !another && allowsBids(settings) ? leastBid(only) : null;
  const bid = only && floor !== null ? [bidField(only, floor, settings)] : [];
  return [diskField(offers, settings), costField(settings), holdField, ...bid];
}
