import type { Offer } from '../../domain/market/offer.js';
import { community, marketName, offerIdOf, type PodType } from './names.js';

export const usdPerGbMonth = 0.1;
const hoursPerMonth = 720;

/** The mount that keeps the runner's state through a restart. RunPod sells none that is smaller. */
export const stateMountGb = 10;
/** RunPod names no limit for a pod's disk. This is that of its largest volume. */
export const mostDiskGb = 4096;

/** RunPod gives neither figure, and the planner needs both until it has seen some starts. */
const assumed = { inet_down_mbps: 1000, reliability: 0.99 };

const filterNames = new Map([
  ['A100 80GB PCIe', 'A100 PCIE'],
  ['A100-SXM4-80GB', 'A100 SXM4'],
  ['H100 80GB HBM3', 'H100 SXM'],
  ['H100 PCIe', 'H100 PCIE'],
  ['RTX PRO 6000 Blackwell Server Edition', 'RTX PRO 6000 S'],
  ['RTX PRO 6000 Blackwell Workstation Edition', 'RTX PRO 6000 WS'],
]);

/** The name that `offer_filter` has for a GPU, so that one term and one measured rate serve every market. */
export function gpuNameOf(gpuId: string): string {
  const name = gpuId
    .replace(/^NVIDIA (GeForce )?/, '')
    .replace(/ Ada Generation$/, 'Ada')
    .replace(/ Blackwell$/, '');
  return filterNames.get(name) ?? name;
}

/** A data centre's id begins with its country, as in `US-KS-2`, or with a region and then that, as in `EU-RO-1`. */
export function countryOf(place: string): string | null {
  return /^(?:(?:EU|AP|OC|ME|AF|SA|[A-Z]{3,})-)?([A-Z]{2})-/.exec(place)?.[1] ?? null;
}

export interface PodFigures {
  gpuRamGb: number;
  /** The pod's totals. Null when RunPod does not say. */
  ramGb: number | null;
  cores: number | null;
  /** For all its GPUs. */
  gpuDph: number;
  /** The container's disk and any mount. */
  storageGb: number;
}

const rounded = (dph: number): number => Number(dph.toFixed(6));

export function offerOf(type: PodType, figures: PodFigures): Offer {
  const diskDph = (figures.storageGb * usdPerGbMonth) / hoursPerMonth;
  return {
    market: marketName,
    offer_id: offerIdOf(type),
    machine_id: null,
    ends_at: null,
    min_bid_dph: null,
    gpu_name: gpuNameOf(type.gpuId),
    num_gpus: type.count,
    gpu_ram_gb: figures.gpuRamGb,
    cpu_ram_gb: figures.ramGb ?? 0,
    cpu_cores: figures.cores ?? 0,
    ...assumed,
    usd_per_gb_down: 0,
    dph: rounded(figures.gpuDph + diskDph),
    disk_dph: rounded(diskDph),
    max_disk_gb: mostDiskGb,
    location:
      type.place === community ? 'Community cloud' : [type.place, countryOf(type.place) ?? []].flat().join(', '),
  };
}
