import type { Command } from 'commander';
import { formatRate, formatUsd, formatUsdEach, oneLine, plural } from '../../domain/format.js';
import { marketTitle } from '../../domain/market/markets.js';
import { countryCodeOf, describeGpus, leastBid } from '../../domain/market/offer.js';
import { unitWords } from '../../domain/unit.js';
import { releasedMarket } from '../../domain/views/released.js';
import type { MarketSearch, OfferList, OfferView } from '../../domain/views/replies.js';
import { wholeNumber } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, relativeTime } from '../client/output.js';
import { table } from '../client/table.js';
import { printInUnit } from '../client/unit.js';

const rowsForPeople = 20;

function noteOn({ is_bad_host, bad_reason, appraisal }: OfferView): string {
  if (!is_bad_host) return appraisal.unfit ?? '';
  return bad_reason ? `banned: ${bad_reason}` : 'banned';
}

function notesOn({ market, offers, unjudged_terms, problem, cut }: MarketSearch): string[] {
  const title = marketTitle(market);
  return [
    (problem !== null || offers === 0) && `${title}: ${oneLine(problem ?? 'No offers.', 1000)}`,
    cut !== undefined && `${title}: ${cut}`,
    unjudged_terms.length > 0 &&
      `${title} cannot judge these terms, so its offers pass them: ${oneLine(unjudged_terms.join(' '), 1000)}`,
  ].filter((note) => note !== false);
}

function describeOffers({ offers, total, filter, searched_at, markets = [] }: OfferList, unit: string): string {
  const { one, perHour } = unitWords(unit);
  const notes = markets.flatMap(notesOn);
  if (offers.length === 0) return [`No offer passes the filter: ${oneLine(filter, 2000)}`, ...notes].join('\n');
  const rows = table(offers, [
    { title: 'offer', cell: ({ id }) => id, maxWidth: 250 },
    { title: 'market', cell: ({ offer }) => marketTitle(offer.market ?? releasedMarket) },
    { title: 'gpu', cell: ({ offer }) => describeGpus(offer) },
    { title: 'ram gb', cell: ({ offer }) => Math.round(offer.cpu_ram_gb), align: 'right' },
    { title: 'cores', cell: ({ offer }) => Math.round(offer.cpu_cores), align: 'right' },
    {
      title: 'mbit/s',
      cell: ({ offer }) => (offer.machine_id === null ? null : Math.round(offer.inet_down_mbps)),
      align: 'right',
    },
    { title: 'host', cell: ({ offer }) => offer.machine_id, align: 'right' },
    { title: 'country', cell: ({ offer }) => countryCodeOf(offer) },
    { title: '$/h', cell: ({ offer }) => formatUsd(offer.dph), align: 'right' },
    { title: 'least bid', cell: ({ offer }) => leastBid(offer)?.toFixed(4).replace(/^/, '$$'), align: 'right' },
    { title: perHour, cell: ({ appraisal }) => formatRate(appraisal.expected_rate), align: 'right' },
    { title: 'from', cell: ({ appraisal }) => appraisal.basis },
    {
      title: `$/${one}`,
      cell: ({ appraisal }) =>
        Number.isFinite(appraisal.usd_per_proof) ? formatUsdEach(appraisal.usd_per_proof) : null,
      align: 'right',
    },
    { title: 'note', cell: noteOn, maxWidth: 80 },
  ]);
  const count = `${offers.length < total ? `${offers.length} of ` : ''}${plural(total, 'offer')}`;
  return [
    rows,
    '',
    `${count}, searched ${relativeTime(searched_at)}. Rent one with: drover launch OFFER`,
    ...notes,
  ].join('\n');
}

async function offers(words: string[], options: JsonOption & { limit?: number }): Promise<void> {
  const list = await connect().offers(words.length > 0 ? { filter: words.join(' ') } : {});
  const limit = options.limit ?? (options.json ? undefined : rowsForPeople);
  await printInUnit(options, { ...list, offers: list.offers.slice(0, limit) }, describeOffers);
}

export function register(program: Command): void {
  clientCommand(program, 'offers', 'list what can be rented, lowest cost per task first')
    .argument('[filter...]', "in place of offer_filter. Quote it: 'num_gpus=1 dph<0.5'")
    .option('--limit <count>', `how many to show (default: ${rowsForPeople}, or all with --json)`, wholeNumber)
    .action(offers);
}
