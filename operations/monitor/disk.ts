import { freeBytes } from '../../adapters/disk.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';

const lowBytes = 500e6;
const alertKey = 'disk:low';

/** The alert ends only well above its mark, so that a server's temporary files cannot make it flap. */
export async function warnOfLowDisk(ctx: Needs<'embeddedDir' | 'fleet' | 'webhook'>): Promise<void> {
  if (ctx.embeddedDir === null) return;
  const free = freeBytes(ctx.embeddedDir);
  if (free < lowBytes) {
    const message = `The disk of ${ctx.embeddedDir} has ${Math.floor(free / 1e6)} MB left. When it is full, no limit is enforced while the machines bill on. Free some space there.`;
    await raiseAlert(ctx, { key: alertKey, severity: 'warning', message });
  } else if (free > 1.2 * lowBytes) await resolveAlert(ctx, alertKey);
}
