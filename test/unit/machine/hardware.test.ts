import { describe, expect, it } from 'vitest';
import { readGpus } from '../../../domain/health/gpus.js';
import { checkHardware, failingAlike, type HardwareReport } from '../../../domain/health/hardware.js';
import type { HostId } from '../../../domain/market/offer.js';

const rented = { offer: { num_gpus: 2, gpu_ram_gb: 24.564, cpu_ram_gb: 257.6 }, diskGb: 250, downloadGb: 144 };
const card = (index: number, mib: number | string = 24564) =>
  `${index}, 0, 1, ${mib}, 31, 18.52, NVIDIA GeForce RTX 4090`;
const smi = (exit: number | null, ...lines: string[]) => ({ gpus: { exit, output: lines.join('\n') } });
const honest = { ...smi(0, card(0), card(1)), memory_bytes: 259e9, disk_bytes: 268e9, disk_free_bytes: 260e9 };
const check = (changes: HardwareReport, terms = {}) =>
  checkHardware({ ...honest, ...changes }, { ...rented, ...terms });
const nvmlFailure = smi(255, 'Failed to initialize NVML: Unknown Error');

describe('the hardware check', () => {
  it.each<[string, HardwareReport, string, string]>([
    ['all that was offered', {}, 'fits', '2x "NVIDIA GeForce RTX 4090" with 25 GB; 259 GB of memory; a disk of 268'],
    ['a few percent less', { ...smi(0, card(0, 23028), card(1, 23028)), memory_bytes: 240e9 }, 'fits', '240 GB'],
    ['a small GPU beside those offered', smi(0, card(0, 2048), card(1), card(2)), 'fits', '3x'],
    ['a warning beside its GPUs', smi(14, card(0), card(1), 'WARNING: infoROM is corrupted'), 'fits', '2x'],
    ['a failing nvidia-smi', nvmlFailure, 'short', '255: "Failed to initialize NVML: Unknown Error"'],
    ['no device', smi(6, 'No devices were found'), 'short', '0 of 2 GPUs'],
    ['one GPU of two', smi(0, card(0)), 'short', '1 of 2 GPUs found'],
    ['the same GPU twice', smi(0, card(0), card(0)), 'short', '1 of 2 GPUs found'],
    ['a smaller GPU', smi(0, card(0), card(1, 12288)), 'short', '12 GB where 25 GB were offered'],
    ['a low limit on a large host', { memory_bytes: 64e9, host_memory_bytes: 1e12 }, 'short', '64 GB of memory'],
    ['a small host and no cgroup', { memory_bytes: null, host_memory_bytes: 64e9 }, 'short', '64 GB of memory'],
    ['a small disk', { disk_bytes: 32e9 }, 'short', '32 GB where 250 GB were rented'],
    ['a disk that others have filled', { disk_free_bytes: 0 }, 'short', '0 GB free for a download of 144 GB'],
    ['a large host and no cgroup', { memory_bytes: null, host_memory_bytes: 1e12 }, 'unknown', 'limit cannot be read'],
    ['no nvidia-smi', smi(127, 'nvidia-smi: command not found'), 'unknown', 'command not found'],
    ['an nvidia-smi that hangs', smi(null), 'unknown', 'does not answer'],
    ['an nvidia-smi that was killed', smi(137), 'unknown', '137'],
    [
      'a driver that lacks a field',
      smi(2, 'Field "power.draw" is not a valid field to query.'),
      'unknown',
      'power.draw',
    ],
    ['words that it does not know', smi(0, 'GPU 0: fine'), 'unknown', 'GPU 0: fine'],
    ['GPUs that do not give their memory', smi(0, card(0, '[N/A]'), card(1, '[N/A]')), 'unknown', 'memory cannot'],
    ['no df', { disk_bytes: null, disk_free_bytes: null }, 'unknown', 'the disk cannot be read'],
  ])('judges a machine with %s', (_what, changes, verdict, detail) => {
    expect(check(changes)).toMatchObject({ verdict, detail: expect.stringContaining(detail) });
  });

  it('does not blame a host for a download that is larger than the disk that was rented', () => {
    expect(check({}, { downloadGb: 500 }).verdict).toBe('fits');
  });

  it('is doubted once the latest machines, on three hosts, all fall short in the same part', () => {
    const [noGpu, noDisk, sound] = [check(nvmlFailure), check({ disk_bytes: 1e9 }), check({})];
    const partOf = (hosts: number[], ...checks: (typeof sound)[]) =>
      failingAlike(checks.map((hardware, index) => ({ hardware, host: `vast:${hosts[index]}` as HostId })))?.part;
    expect(partOf([1, 2, 3, 4], noGpu, noGpu, noGpu, sound)).toBe('GPUs');
    expect(partOf([1, 2, 3, 4], noGpu, sound, noGpu, noGpu)).toBeUndefined();
    expect(partOf([1, 2, 3], noGpu, noDisk, noGpu)).toBeUndefined();
    expect(partOf([1, 2, 1], noGpu, noGpu, noGpu)).toBeUndefined();
  });
});

describe("a host's readings", () => {
  it('keep only figures that a GPU can have', () => {
    expect(readGpus(smi(0, '3, 101, -5, 81559, [N/A], 1e3, H100').gpus).gpus).toEqual([
      {
        index: 3,
        load_percent: null,
        memory_used_mib: null,
        memory_total_mib: 81559,
        temperature_c: null,
        power_w: null,
      },
    ]);
  });

  it('are bounded in number and in words, and hold no control character', () => {
    const lines = Array.from({ length: 100 }, (_, index) => `${card(index)}\0${'x'.repeat(99)}`);
    const report = readGpus(smi(1, ...lines, `\u001b[2J${'y'.repeat(5000)}`).gpus);
    expect(report.gpus).toHaveLength(64);
    expect(`${report.model}${report.complaint}`).toMatch(/^[^\p{Cc}\\]{100,250}$/u);
  });
});
