import { oneLine } from '../format.js';

/** What the runner got from `nvidia-smi`. `exit` is null when the tool did not answer in time. */
export interface GpuQuery {
  exit: number | null;
  /** A line for each GPU: its index, load, memory used, memory in all, temperature, power and name. */
  output: string;
}

/** A figure is null when the GPU does not give it, or gives one that no GPU can have. */
export interface GpuReading {
  index: number;
  load_percent: number | null;
  memory_used_mib: number | null;
  memory_total_mib: number | null;
  temperature_c: number | null;
  power_w: number | null;
}

export interface GpuReport {
  /** Null when the tool could not tell, which is not the same as finding none. */
  gpus: GpuReading[] | null;
  /** The first GPU's name. */
  model: string;
  /** What else the tool said, quoted, or why it said nothing. Null when all went well. */
  complaint: string | null;
}

const mostGpus = 64;
const gpuLine = /^(\d{1,2})((?:,[^,]*){5}),(.*)$/;

/** These blame the question or the caller: a wrong, unsupported, forbidden or unimplemented query, or no such tool. */
const unableExits = [2, 3, 4, 13, 126, 127];
const wasSignalled = (exit: number): boolean => exit > 128 && exit < 255;

function figure(text: string | undefined, most: number): number | null {
  return /^\s*\d+(\.\d+)?\s*$/.test(text ?? '') && Number(text) <= most ? Number(text) : null;
}

function readingOf([, index, figures = '']: RegExpExecArray): GpuReading {
  const [, load, used, total, temperature, power] = figures.split(',');
  return {
    index: Number(index),
    load_percent: figure(load, 100),
    memory_used_mib: figure(used, 1e7),
    memory_total_mib: figure(total, 1e7),
    temperature_c: figure(temperature, 200),
    power_w: figure(power, 10_000),
  };
}

export function readGpus({ exit, output }: GpuQuery): GpuReport {
  if (exit === null) return { gpus: null, model: '', complaint: 'nvidia-smi does not answer' };
  const lines = output.split('\n').map((line) => line.trim());
  const rows = lines.map((line) => gpuLine.exec(line)).filter((row) => row !== null);
  const readings = rows.map(readingOf).filter(({ index }) => index < mostGpus);
  const gpus = [...new Map(readings.map((gpu) => [gpu.index, gpu])).values()];
  const words = oneLine(lines.filter((line) => !gpuLine.test(line)).join(' '), 160);
  const hasFoundNone = exit !== 0 && !unableExits.includes(exit) && !wasSignalled(exit);
  const isClean = exit === 0 && words === '' && gpus.length > 0;
  return {
    gpus: gpus.length > 0 || hasFoundNone ? gpus : null,
    model: oneLine(rows[0]?.[3] ?? '', 40),
    complaint: isClean ? null : `nvidia-smi exited with ${exit}: ${JSON.stringify(words)}`,
  };
}

/** Null unless the tool has found fewer GPUs than were rented. */
export function missingGpus({ gpus, complaint }: GpuReport, rented: number): string | null {
  if (gpus === null || gpus.length >= rented) return null;
  return `${gpus.length} of ${rented} GPUs found${complaint === null ? '' : ` (${complaint})`}`;
}

export function describeGpu(gpu: GpuReading): string {
  const shown = (value: number | null): string => (value === null ? '?' : String(Math.round(value)));
  const memory = `${shown(gpu.memory_used_mib)} of ${shown(gpu.memory_total_mib)} MiB`;
  return `${shown(gpu.load_percent)}% load, ${memory}, ${shown(gpu.temperature_c)} C, ${shown(gpu.power_w)} W`;
}
