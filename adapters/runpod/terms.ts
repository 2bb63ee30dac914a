import type { Offer } from '../../domain/market/offer.js';
import { conditionsIn, type FilterTerm } from '../market/filter.js';
import { matches } from '../market/matching.js';
import { countryOf, usdPerGbMonth } from './hardware.js';
import { community } from './names.js';

/** What a filter can ask of a pod before it exists. */
export interface Candidate {
  offer: Offer;
  place: string;
  manufacturer: string;
}

/** A figure that RunPod left out is 0 in an offer, and must pass no term. */
const known = (amount: number): number | null => amount || null;

/** The fields of `offer_filter` that RunPod can judge, in the filter's names and units. */
const readers: Record<string, (candidate: Candidate) => unknown> = {
  num_gpus: ({ offer }) => offer.num_gpus,
  gpu_name: ({ offer }) => offer.gpu_name,
  gpu_arch: ({ manufacturer }) => manufacturer,
  gpu_ram: ({ offer }) => known(offer.gpu_ram_gb * 1000),
  gpu_total_ram: ({ offer }) => known(offer.gpu_ram_gb * offer.num_gpus * 1000),
  cpu_ram: ({ offer }) => known(offer.cpu_ram_gb * 1000),
  cpu_cores: ({ offer }) => known(offer.cpu_cores),
  cpu_cores_effective: ({ offer }) => known(offer.cpu_cores),
  dph_total: ({ offer }) => offer.dph,
  storage_cost: () => usdPerGbMonth,
  inet_down_cost: () => 0,
  inet_up_cost: () => 0,
  geolocation: ({ place }) => countryOf(place),
  verified: ({ place }) => place !== community,
  datacenter: ({ place }) => place !== community,
  rentable: () => true,
  rented: () => false,
  external: () => false,
  // A filter that names the offers or hosts to use means another market's.
  id: () => 0,
  ask_contract_id: () => 0,
  machine_id: () => 0,
  host_id: () => 0,
};

const isCudaTerm = ({ field, op, value }: FilterTerm): boolean =>
  field === 'cuda_max_good' && ['gte', 'gt', 'eq', 'in'].includes(op) && value !== null;

const isJudged = (term: FilterTerm): boolean => Object.hasOwn(readers, term.field) || isCudaTerm(term);

export const judgedTerms = (filter: string): FilterTerm[] => conditionsIn(filter).filter(isJudged);

export const unjudgedTerms = (filter: string): string[] =>
  conditionsIn(filter).flatMap((term) => (isJudged(term) ? [] : [term.text]));

/** CUDA is not judged here: RunPod does that, in the catalog and at the create. */
export function passes(candidate: Candidate, terms: readonly FilterTerm[]): boolean {
  return matches(Object.fromEntries(terms.map(({ field }) => [field, readers[field]?.(candidate)])), terms);
}

/** Whether any offer of a cloud could pass, so that the other needs no calls. */
export function allowsCloud(isSecure: boolean, terms: readonly FilterTerm[]): boolean {
  return matches({ verified: isSecure, datacenter: isSecure }, terms);
}

/** RunPod takes a floor or a list of versions, never both. An empty list allows no host. */
export type CudaNeed = { least: string } | { among: string[] } | null;

export function cudaNeedOf(terms: readonly FilterTerm[]): CudaNeed {
  const cuda = terms.filter(isCudaTerm);
  if (cuda.length === 0) return null;
  const listed = cuda.flatMap(({ op, value }) => (op === 'eq' || op === 'in' ? [value].flat().map(Number) : []));
  if (listed.length > 0) {
    const allowed = listed.filter((version) => matches({ cuda_max_good: version }, cuda));
    return { among: [...new Set(allowed.map((version) => version.toFixed(1)))] };
  }
  const tenths = cuda.map(({ op, value }) =>
    op === 'gt' ? Math.floor(Number(value) * 10 + 1e-9) + 1 : Math.ceil(Number(value) * 10 - 1e-9),
  );
  return { least: (Math.max(0, ...tenths) / 10).toFixed(1) };
}
