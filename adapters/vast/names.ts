import type { MarketWords } from '../../domain/market/provider.js';

export const marketName = 'vast';

export const words: MarketWords = {
  title: 'Vast',
  site: 'vast.ai',
  keyVariable: 'VAST_API_KEY',
  urlVariable: 'VAST_URL',
  withoutCredit: 'Vast stops the machines and goes on billing their disks.',
};

/** As Vast names a machine's container. */
export const machineName = (id: string | number): string => `C.${id}`;

/** The id in `C.123` or `123`. */
export function machineIdIn(name: string): string | null {
  const digits = /^(?:C\.)?(\d{1,15})$/i.exec(name.trim())?.[1];
  return digits === undefined ? null : String(Number(digits));
}
