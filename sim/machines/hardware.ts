import type { GpuQuery } from '../../domain/health/gpus.js';
import type { HardwareReport } from '../../domain/health/hardware.js';
import type { Offer } from '../../domain/market/offer.js';

/** What `nvidia-smi` would tell the runner. */
export function gpuQuery({ num_gpus, gpu_ram_gb, gpu_name }: Offer, isBusy: boolean): GpuQuery {
  const totalMib = Math.round(gpu_ram_gb * 1000);
  const figures = isBusy ? [97, Math.round(totalMib * 0.8), totalMib, 71, 342.5] : [0, 1, totalMib, 34, 21.4];
  const lines = Array.from({ length: num_gpus }, (_, index) => [index, ...figures, `NVIDIA ${gpu_name}`].join(', '));
  return { exit: 0, output: lines.join('\n') };
}

/** A machine that is all that its offer says. */
export function hardwareReport(offer: Offer, diskGb: number): HardwareReport {
  const [memory, disk] = [Math.round(offer.cpu_ram_gb * 1e9), Math.round(diskGb * 1e9)];
  return {
    gpus: gpuQuery(offer, false),
    memory_bytes: memory,
    host_memory_bytes: memory,
    disk_bytes: disk,
    disk_free_bytes: disk,
  };
}
