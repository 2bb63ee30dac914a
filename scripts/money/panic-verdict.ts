import { formatDph, oneLine, plural } from '../../domain/format.js';
import type { Machine, Provider } from '../../domain/market/provider.js';
import { releasedMarket } from '../../domain/views/released.js';
import type { PanicResult } from '../../operations/budget/panic.js';
import type { PanicRecords } from './panic-records.js';

/** What can be said of one market at the end. A doubt fails the command. */
export interface Verdict {
  text: string;
  isDoubt: boolean;
}

export const priceOf = (machines: readonly Machine[]): string =>
  formatDph(machines.reduce((sum, machine) => sum + (machine.dph ?? 0), 0));

const again = ({ words }: Provider): string => `Run drover panic again, or destroy them in ${words.title}'s console.`;

export function judgeDestroys(market: Provider, fleet: string, { left, isComplete }: PanicResult): Verdict {
  const { title } = market.words;
  if (left.length > 0) {
    const names = left.map(({ name }) => name).join(', ');
    return { text: `Not confirmed gone, at ${priceOf(left)}: ${names}. ${again(market)}`, isDoubt: true };
  }
  return isComplete
    ? { text: `${title} lists no machine of fleet "${fleet}".`, isDoubt: false }
    : {
        text: `${title} gave no listing, so fleet "${fleet}" may still have machines. ${again(market)}`,
        isDoubt: true,
      };
}

/**
 * For a market whose machines were never seen. `failure` is why a key that is set did not work, and null without a key.
 * Most fleets have one key, so a missing one is a doubt only where drover's records show machines.
 */
export function judgeUnseen(
  market: Provider,
  fleet: string,
  failure: string | null,
  records: PanicRecords | null,
): Verdict {
  const { title, keyVariable } = market.words;
  const unseen = failure ?? `${title} was not looked at, because ${keyVariable} is not set`;
  const recorded = records?.machines.filter((each) => (each.market ?? releasedMarket) === market.name) ?? [];
  if (recorded.length > 0) {
    const names = oneLine(recorded.map(({ label }) => label).join(', '), 5000);
    const remedy = failure === null ? `Set ${keyVariable}. ${again(market)}` : again(market);
    const text = `${unseen}. drover's records show ${plural(recorded.length, 'machine')} there, not confirmed gone: ${names}. ${remedy}`;
    return { text, isDoubt: true };
  }
  if (failure !== null && (records?.markets.includes(market.name) ?? true)) {
    return { text: `${unseen}, so fleet "${fleet}" may still have machines. ${again(market)}`, isDoubt: true };
  }
  const comment =
    records === null
      ? 'If the fleet rents there, set it and run drover panic again'
      : "drover's records show no machine there";
  return { text: `${unseen}. ${comment}.`, isDoubt: false };
}
