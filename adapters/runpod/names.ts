import type { OfferId } from '../../domain/market/offer.js';
import type { MarketWords } from '../../domain/market/provider.js';

export const marketName = 'runpod';

export const words: MarketWords = {
  title: 'RunPod',
  site: 'runpod.io',
  keyVariable: 'RUNPOD_API_KEY',
  urlVariable: 'RUNPOD_URL',
  withoutCredit: 'RunPod terminates the pods, and their downloads are lost.',
};

/** An id goes into paths, names and commands, so only a plain one will do. */
export const plainIdIn = (value: unknown): string | null =>
  typeof value === 'string' && /^\w[\w-]{0,63}$/.test(value) ? value : null;

export const machineName = (id: string): string => `R.${id}`;

/** The id in `R.7h9k2m4n6p` or `7h9k2m4n6p`. A bare id needs a letter, since digits alone may be another market's. */
export function machineIdIn(name: string): string | null {
  const text = name.trim();
  if (/^R\./i.test(text)) return plainIdIn(text.slice(2));
  return /^(?=.*[a-z])[a-z0-9]{10,24}$/.test(text) ? text : null;
}

/** The place of all pods on the Community cloud, whose hosts are in no data centre of RunPod's. */
export const community = 'community';

/** What RunPod sells. */
export interface PodType {
  gpuId: string;
  count: number;
  /** A data centre of the Secure cloud, or `community`. */
  place: string;
}

export type Cloud = 'SECURE' | 'COMMUNITY';

export const cloudOf = (place: string): Cloud => (place === community ? 'COMMUNITY' : 'SECURE');

/** Such as `runpod:2xNVIDIA_L40:EU-RO-1`, which needs no quotes in a shell. */
export function offerIdOf({ gpuId, count, place }: PodType): string {
  const gpu = encodeURIComponent(gpuId).replaceAll('_', '%5F').replaceAll('%20', '_');
  return `${marketName}:${count}x${gpu}:${place}`;
}

/** Null for any id that `offerIdOf` does not make. */
export function podTypeIn(offerId: OfferId): PodType | null {
  const [, count, gpu, place] = /^runpod:([1-9]\d?)x([^:]{1,150}):(\w[\w-]*)$/.exec(String(offerId)) ?? [];
  if (!count || !gpu || !place) return null;
  try {
    const type = { gpuId: decodeURIComponent(gpu.replaceAll('_', ' ')), count: Number(count), place };
    return offerIdOf(type) === offerId ? type : null;
  } catch {
    return null;
  }
}
