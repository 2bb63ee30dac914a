import type { Offer } from '../../domain/market/offer.js';
import { hourMs } from '../../domain/time.js';
import type { MachineProgress } from '../machines/fate.js';
import { diskDphOf, type GpuType, shortName } from './stock.js';

export type PodStatus = 'PROVISIONING' | 'STARTING' | 'RUNNING' | 'EXITED' | 'ERROR';

/** From `fromMs` until the next period or the rental's end, it cost this much. */
interface BillingPeriod {
  fromMs: number;
  gpuDph: number;
  diskDph: number;
}

export interface RentalTerms {
  /** The pod's name. */
  label: string;
  gpu: Pick<GpuType, 'id' | 'gpuRamGb' | 'ramGb' | 'cores' | 'cudaVersion'>;
  count: number;
  /** A data centre, or `community`. */
  place: string;
  /** For all its GPUs. */
  gpuDph: number;
  diskGb: number;
  mount: { size: number; path: string } | null;
  image: string;
  /** The id of a stored login. */
  registry: string | null;
  env: Record<string, string>;
  ports: string[];
  /** Plain arguments, or the JSON text of `{entrypoint, cmd}`. */
  args: string;
  /** Rented by somebody else on the same account. */
  foreign: boolean;
}

export interface Rental extends RentalTerms {
  id: string;
  /** What it bills while running, storage included. */
  dph: number;
  /** The pod's own key, which reaches only this pod. */
  apiKey: string;
  status: PodStatus;
  createdAtMs: number;
  /** Until then the listing leaves it out, and a look-up answers 404. */
  listedFromMs: number;
  /** Its host never boots it. */
  stalled?: boolean;
  restarts: number;
  destroyedAtMs: number | null;
  destroyedBy: 'account' | 'itself' | 'host' | null;
  periods: BillingPeriod[];
  /** Null until its machine first boots. */
  machine: MachineProgress | null;
}

export const storageDphOf = ({ diskGb, mount }: RentalTerms): number => diskDphOf(diskGb + (mount?.size ?? 0));

export const holdsGpus = ({ status, destroyedAtMs }: Rental): boolean =>
  destroyedAtMs === null && status !== 'EXITED' && status !== 'ERROR';

/** A pod bills from its create. A stopped one pays only for its mount, at twice the price. */
export function periodFrom(rental: Rental, fromMs: number): BillingPeriod {
  if (rental.status === 'EXITED') return { fromMs, gpuDph: 0, diskDph: 2 * diskDphOf(rental.mount?.size ?? 0) };
  return { fromMs, gpuDph: rental.gpuDph, diskDph: storageDphOf(rental) };
}

export function costOf(rental: Rental, fromMs: number, toMs: number): { gpu: number; disk: number; total: number } {
  let [gpu, disk] = [0, 0];
  rental.periods.forEach((period, index) => {
    const endMs = Math.min(rental.periods[index + 1]?.fromMs ?? rental.destroyedAtMs ?? toMs, toMs);
    const hours = Math.max(0, endMs - Math.max(period.fromMs, fromMs)) / hourMs;
    gpu += hours * period.gpuDph;
    disk += hours * period.diskDph;
  });
  return { gpu, disk, total: gpu + disk };
}

/** The pod as the model reads it, on a host that RunPod never names. */
export function offerOf({ id, gpu, count, dph }: Rental, hiddenHost: number): Offer {
  return {
    market: 'runpod',
    offer_id: `runpod:${id}`,
    machine_id: hiddenHost,
    gpu_name: shortName(gpu.id),
    num_gpus: count,
    gpu_ram_gb: gpu.gpuRamGb,
    cpu_ram_gb: gpu.ramGb * count,
    cpu_cores: gpu.cores * count,
    inet_down_mbps: 2000,
    usd_per_gb_down: 0,
    reliability: 0.995,
    dph,
  };
}

/** What Docker would run. Plain `args` replace the image's command, and keep its entrypoint. */
export function commandOf({ args }: Rental, imageEntrypoint: string[]): string[] {
  if (!args.startsWith('{')) return [...imageEntrypoint, ...args.split(/\s+/).filter(Boolean)];
  const { entrypoint = imageEntrypoint, cmd = [] }: { entrypoint?: string[]; cmd?: string[] } = JSON.parse(args);
  return [...entrypoint, ...cmd];
}

/** The pod's variables, with those that RunPod adds. */
export function environmentOf({ env, id, place, count, gpu, apiKey }: Rental): Record<string, string> {
  return {
    ...env,
    RUNPOD_POD_ID: id,
    RUNPOD_DC_ID: place,
    RUNPOD_GPU_COUNT: String(count),
    RUNPOD_CPU_COUNT: String(gpu.cores * count),
    RUNPOD_API_KEY: apiKey,
  };
}
