import { formatDph, formatUsd, plural } from '../format.js';
import { diskDphOf } from '../instance/instance.js';
import { isStopped } from '../instance/lifecycle.js';
import { priceOf } from '../market/offer.js';
import type { Lever, LeverFigures } from '../spend/savings.js';
import type { InstanceView, StoppedMachine } from './replies.js';

// How the commands and the dashboard word what bids and stopped machines cost.

/** Its disk while it is stopped, and otherwise its price, also after its end. */
export const shownDph = (instance: InstanceView): number =>
  isStopped(instance.state) ? diskDphOf(instance) : priceOf(instance);

export function describePrice(instance: InstanceView): string {
  const { bid_dph, offer, state } = instance;
  const price =
    bid_dph == null ? formatDph(offer.dph) : `a bid of ${formatDph(bid_dph)} (${formatDph(offer.dph)} on demand)`;
  return isStopped(state) ? `${formatDph(diskDphOf(instance))} for its disk; when it runs, ${price}` : price;
}

export function describeStopped(stopped: readonly StoppedMachine[]): string {
  const total = (key: 'dph' | 'reserved_dph'): number => stopped.reduce((sum, each) => sum + each[key], 0);
  const reserved =
    total('reserved_dph') > total('dph') ? `, and ${formatDph(total('reserved_dph'))} of the budget` : '';
  return `${formatDph(total('dph'))} for ${stopped.length === 1 ? 'its disk' : `${stopped.length} disks`}${reserved}`;
}

const leverWords: Record<Lever, { title: string; gain: string; loss: string }> = {
  bids: { title: 'bids', gain: 'under the on-demand price', loss: 'on idle disks and lost starts' },
  parking: { title: 'parking', gain: 'in starts spared', loss: 'on disks' },
};

export function describeSaving(
  lever: Lever,
  figures: LeverFigures,
): { title: string; outcome: string; detail: string } {
  const { title, gain, loss } = leverWords[lever];
  const { rentals, gained_usd, lost_usd, saved_usd } = figures;
  return {
    title: `${saved_usd < 0 ? 'Lost' : 'Saved'} by ${title}`,
    outcome: formatUsd(Math.abs(saved_usd)),
    detail: `${formatUsd(gained_usd)} ${gain}, less ${formatUsd(lost_usd)} ${loss}, on ${plural(rentals, 'rental')}`,
  };
}
