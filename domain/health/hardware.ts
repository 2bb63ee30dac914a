import type { HostId, Offer } from '../market/offer.js';
import { type GpuQuery, missingGpus, readGpus } from './gpus.js';

/** What a runner finds at its first start. Whatever it could not read is absent or null. */
export interface HardwareReport {
  gpus?: GpuQuery | null | undefined;
  /** The cgroup's limit, or the host's memory where the cgroup sets no lower one. */
  memory_bytes?: number | null | undefined;
  host_memory_bytes?: number | null | undefined;
  disk_bytes?: number | null | undefined;
  disk_free_bytes?: number | null | undefined;
}

export type HardwareVerdict = 'fits' | 'short' | 'unknown';

const parts = ['GPUs', 'memory', 'disk'] as const;
type Part = (typeof parts)[number];

export interface HardwareCheck {
  verdict: HardwareVerdict;
  /** What falls short, or else all that was found. It quotes the host. */
  detail: string;
  short: Part[];
}

/** A listing may give the whole host's memory, and today's `disk_gb` may not be what an adopted machine was rented with. */
export const adoptedHardware: HardwareCheck = {
  verdict: 'unknown',
  detail: 'it was adopted, so there is no offer to compare it with',
  short: [],
};

export interface Rented {
  offer: Pick<Offer, 'num_gpus' | 'gpu_ram_gb' | 'cpu_ram_gb'>;
  diskGb: number;
  downloadGb: number;
}

type Finding = [verdict: HardwareVerdict, text: string];

/** Units, ECC and what the system keeps for itself each take a few percent from an honest machine. */
const leastShare = 0.8;
const fewestHostsAlike = 3;

const isShort = (foundGb: number, dueGb: number): boolean => foundGb < dueGb * leastShare;
const gb = (amount: number): string => `${Number(amount.toFixed(amount < 10 ? 1 : 0))} GB`;

// Names are not compared: a market's "RTX 4070S Ti" is the driver's "NVIDIA GeForce RTX 4070 Ti SUPER".
function checkGpus(query: HardwareReport['gpus'], { num_gpus, gpu_ram_gb }: Rented['offer']): Finding {
  if (query == null) return ['unknown', 'the GPUs were not read'];
  const report = readGpus(query);
  if (report.gpus === null) return ['unknown', `the GPUs cannot be read (${report.complaint})`];
  const missing = missingGpus(report, num_gpus);
  if (missing !== null) return ['short', missing];
  const found = `${report.gpus.length}x ${JSON.stringify(report.model)}`;
  // Offers count 1,000 MiB as a GB.
  const sizesGb = report.gpus.flatMap(({ memory_total_mib: mib }) => (mib === null ? [] : [mib / 1000]));
  const smallestGb = sizesGb.sort((a, b) => b - a)[Math.max(1, num_gpus) - 1];
  if (smallestGb === undefined) return ['unknown', `${found} whose memory cannot be read`];
  return isShort(smallestGb, gpu_ram_gb)
    ? ['short', `${found} with ${gb(smallestGb)} where ${gb(gpu_ram_gb)} were offered`]
    : ['fits', `${found} with ${gb(smallestGb)}`];
}

/** The host's memory can show that the container has too little, but never that it has enough. */
function checkMemory({ memory_bytes, host_memory_bytes }: HardwareReport, offeredGb: number): Finding {
  const atMost = memory_bytes ?? host_memory_bytes;
  if (atMost != null && isShort(atMost / 1e9, offeredGb))
    return ['short', `${gb(atMost / 1e9)} of memory where ${gb(offeredGb)} were offered`];
  if (memory_bytes == null) return ['unknown', "the container's memory limit cannot be read"];
  return ['fits', `${gb(memory_bytes / 1e9)} of memory`];
}

function checkDisk({ disk_bytes, disk_free_bytes }: HardwareReport, { diskGb, downloadGb }: Rented): Finding {
  if (!disk_bytes || disk_free_bytes == null) return ['unknown', 'the disk cannot be read'];
  const [sizeGb, freeGb] = [disk_bytes / 1e9, disk_free_bytes / 1e9];
  if (isShort(sizeGb, diskGb)) return ['short', `a disk of ${gb(sizeGb)} where ${gb(diskGb)} were rented`];
  const found = `a disk of ${gb(sizeGb)} with ${gb(freeGb)} free`;
  // A download that is larger than the rented disk is no fault of the host's.
  return downloadGb < diskGb && isShort(freeGb, downloadGb)
    ? ['short', `${found} for a download of ${gb(downloadGb)}`]
    : ['fits', found];
}

export function checkHardware(report: HardwareReport, rented: Rented): HardwareCheck {
  const findings: Record<Part, Finding> = {
    GPUs: checkGpus(report.gpus, rented.offer),
    memory: checkMemory(report, rented.offer.cpu_ram_gb),
    disk: checkDisk(report, rented),
  };
  const partsThatAre = (verdict: HardwareVerdict): Part[] => parts.filter((part) => findings[part][0] === verdict);
  const describe = (some: readonly Part[]): string => some.map((part) => findings[part][1]).join('; ');
  const short = partsThatAre('short');
  if (short.length > 0) return { verdict: 'short', detail: describe(short), short };
  return { verdict: partsThatAre('unknown').length > 0 ? 'unknown' : 'fits', detail: describe(parts), short };
}

/** The latest machines, if all of them fell short in the same part, on so many hosts that the check is in doubt. */
export function failingAlike<T extends { host: HostId; hardware: HardwareCheck }>(
  newestFirst: readonly T[],
): { part: Part; machines: T[] } | null {
  const streaks = parts.map((part) => {
    const end = newestFirst.findIndex(({ hardware }) => !hardware.short.includes(part));
    return { part, machines: newestFirst.slice(0, end < 0 ? undefined : end) };
  });
  return streaks.find(({ machines }) => new Set(machines.map(({ host }) => host)).size >= fewestHostsAlike) ?? null;
}
