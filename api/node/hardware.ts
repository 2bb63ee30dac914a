import { z } from 'zod';
import type { GpuQuery } from '../../domain/health/gpus.js';
import type { HardwareReport } from '../../domain/health/hardware.js';
import type { Context } from '../../operations/context.js';

// A reading that makes no sense counts as not taken. It must not cost a machine its registration or its heartbeat.

const longestOutput = 8000;

const bytes = z.number().min(0).max(Number.MAX_SAFE_INTEGER).nullish().catch(null);

export const gpuQuery = ({ redact }: Context): z.ZodType<GpuQuery | null | undefined> =>
  z
    .object({
      exit: z.int().min(0).max(255).nullable(),
      output: z.string().transform((text) => redact(text).slice(0, longestOutput)),
    })
    .nullish()
    .catch(null);

export const hardwareReport = (ctx: Context): z.ZodType<HardwareReport | null | undefined> =>
  z
    .object({
      gpus: gpuQuery(ctx),
      memory_bytes: bytes,
      host_memory_bytes: bytes,
      disk_bytes: bytes,
      disk_free_bytes: bytes,
    })
    .nullish()
    .catch(null);
