import { statfs } from 'node:fs/promises';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Context } from '../context.js';

/** With less than this, the embedded servers' next writes fail: Postgres takes 16 MB at a time. */
const fullBytes = 20e6;
const lowBytes = 500e6;

/** The space left for the embedded servers. Unbounded when there are none. */
async function freeBytes({ embeddedDir }: Context): Promise<number> {
  if (embeddedDir === null) return Number.POSITIVE_INFINITY;
  const { bavail, bsize } = await statfs(embeddedDir);
  return bavail * bsize;
}

export const isDiskFull = async (ctx: Context): Promise<boolean> => (await freeBytes(ctx)) < fullBytes;

export async function warnOfLowDisk(ctx: Context): Promise<void> {
  const key = 'disk:low';
  const free = await freeBytes(ctx);
  if (free < lowBytes) {
    const message = `The disk of ${ctx.embeddedDir} has ${Math.floor(free / 1e6)} MB left. When it is full, no limit is enforced while the machines bill on. Free some space there.`;
    await raiseAlert(ctx, { key, severity: 'warning', message });
  } else if (free > 1.2 * lowBytes && ctx.embeddedDir !== null) await resolveAlert(ctx, key);
}
