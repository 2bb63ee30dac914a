import { oneLine } from '../../domain/format.js';
import type { OfferId } from '../../domain/market/offer.js';
import {
  type FoundOffers,
  type MarketOffer,
  type OfferQuery,
  ProviderError,
  type Quote,
} from '../../domain/market/provider.js';
import { defaultTerms, type FilterTerm } from '../market/filter.js';
import { readStock, type Stock, type StockQuery } from './catalog.js';
import type { Client } from './client.js';
import { mostDiskGb, offerOf, stateMountGb } from './hardware.js';
import { type Cloud, cloudOf, podTypeIn } from './names.js';
import { allowsCloud, type Candidate, cudaNeedOf, judgedTerms, passes } from './terms.js';

type Found = Candidate & MarketOffer;
type Catalog = (query: StockQuery) => Promise<Stock[]>;

/** Bounds the calls of one search, whatever the catalog says. */
const mostGpus = 16;
const mostWaitingCalls = 40;

/** The stock's offer in each of its places. For another `count` than the stock's own, memory and cores are estimates. */
function offersOf(stock: Stock, diskGb: number, count = stock.count): Found[] {
  const { gpuId, gpuRamGb, manufacturer } = stock;
  const scaled = (amount: number | null): number | null => amount && (amount * count) / stock.count;
  const [ramGb, cores] = [scaled(stock.ramGb), scaled(stock.cores)];
  const figures = { gpuRamGb, ramGb, cores, gpuDph: stock.dph * count, storageGb: Math.ceil(diskGb) + stateMountGb };
  return stock.places.map(({ place, availability }) => ({
    offer: offerOf({ gpuId, count, place }, figures),
    fields: { gpu_id: gpuId, cloud: cloudOf(place), availability },
    place,
    manufacturer,
  }));
}

/**
 * Each type at the fewest GPUs that pass, since memory and cores come only with GPUs. A count is asked for only when the
 * last figures of some type say that it would pass there.
 */
async function searchCloud(catalog: Catalog, cloud: Cloud, terms: FilterTerm[], diskGb: number): Promise<Found[]> {
  const cuda = cudaNeedOf(terms);
  const passing = (stock: Stock, count: number): Found[] =>
    count > stock.mostGpus ? [] : offersOf(stock, diskGb, count).filter((each) => passes(each, terms));
  const found: Found[] = [];
  let open = await catalog({ cloud, count: 1, cuda });
  for (let count = 1; count <= mostGpus; count++) {
    if (!open.some((stock) => passing(stock, count).length > 0)) continue;
    const openIds = new Set(open.map(({ gpuId }) => gpuId));
    const inStock = (await catalog({ cloud, count, cuda })).filter(({ gpuId }) => openIds.has(gpuId));
    found.push(...inStock.flatMap((stock) => passing(stock, count)));
    open = inStock.filter((stock) => passing(stock, count).length === 0);
  }
  return found;
}

async function find(catalog: Catalog, terms: FilterTerm[], diskGb: number): Promise<Found[]> {
  if (diskGb > mostDiskGb) return [];
  const found: Found[] = [];
  for (const cloud of ['SECURE', 'COMMUNITY'] as const) {
    if (allowsCloud(cloud === 'SECURE', terms)) found.push(...(await searchCloud(catalog, cloud, terms, diskGb)));
  }
  return found;
}

/** For one search, which makes no call twice. */
function openCatalog(client: Client): Catalog {
  client.limits.requireSearch();
  if (client.pacer.waiting('all') >= mostWaitingCalls) {
    throw new ProviderError('throttled', `Cannot search offers: ${mostWaitingCalls} calls to RunPod are waiting.`);
  }
  const answers = new Map<string, Promise<Stock[]>>();
  return (query) => {
    const key = JSON.stringify(query);
    const answer = answers.get(key) ?? readStock(client, query, 'search offers');
    answers.set(key, answer);
    return answer;
  };
}

export async function search(client: Client, { filter, diskGb }: OfferQuery): Promise<FoundOffers> {
  const found = await find(openCatalog(client), judgedTerms(filter), diskGb);
  const distinct = new Map(found.map(({ offer, fields }) => [offer.offer_id, { offer, fields }]));
  return { offers: [...distinct.values()].sort((a, b) => a.offer.dph - b.offer.dph), cut: null };
}

/** Finds the first term at which the offers run out. The defaults come last, to be blamed only where lifting one helps. */
export async function whyNoOffers(client: Client, { filter, diskGb }: OfferQuery): Promise<string | null> {
  if (diskGb > mostDiskGb) return `No offer has the ${diskGb} GB of disk_gb.`;
  const catalog = openCatalog(client);
  const terms = judgedTerms(filter).sort((a, b) => Number(defaultTerms.includes(a)) - Number(defaultTerms.includes(b)));
  const unfiltered = await find(catalog, [], diskGb);
  if (unfiltered.length === 0) return 'RunPod has no GPU in stock.';
  for (const [at, term] of terms.entries()) {
    if ((await find(catalog, terms.slice(0, at + 1), diskGb)).length > 0) continue;
    if (defaultTerms.includes(term)) {
      return `Only RunPod's Community cloud has an offer that passes the filter. ${term.field}=any allows it.`;
    }
    const text = `"${oneLine(term.text, 120)}"`;
    if (term.field.startsWith('cpu_') && unfiltered.every(({ offer }) => offer.cpu_ram_gb === 0)) {
      return `${text} excludes every offer, because RunPod does not say what memory and cores its pods have.`;
    }
    return `${text} excludes every offer${at > 0 ? ' that passes the terms before it' : ''}.`;
  }
  return null;
}

/** The filter's CUDA binds every quote, because it binds every create. */
export async function quote(client: Client, offerId: OfferId, { filter, diskGb }: OfferQuery): Promise<Quote | null> {
  const [type, terms] = [podTypeIn(offerId), judgedTerms(filter)];
  if (type === null || diskGb > mostDiskGb) return null;
  const query = { cloud: cloudOf(type.place), count: type.count, cuda: cudaNeedOf(terms) };
  const found = (await readStock(client, query, `look up offer ${offerId}`, true))
    .flatMap((stock) => offersOf(stock, diskGb))
    .find(({ offer }) => offer.offer_id === offerId);
  return found === undefined ? null : { offer: found.offer, fields: found.fields, passesFilter: passes(found, terms) };
}
