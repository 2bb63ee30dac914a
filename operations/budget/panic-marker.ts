import { mkdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** A file, because it must work while every server is down. */
export const panicMarkerPath = (dataDir: string): string => join(dataDir, 'PANIC');

export async function leavePanicMarker(dataDir: string): Promise<void> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  await writeFile(panicMarkerPath(dataDir), 'drover panic was run. Nothing is launched until: drover resume\n');
}

/** When it was left, or null if there is none. */
export async function panicMarkerTime(dataDir: string): Promise<string | null> {
  const file = await stat(panicMarkerPath(dataDir)).catch(() => null);
  return file?.mtime.toISOString() ?? null;
}

export async function removePanicMarker(dataDir: string): Promise<void> {
  await rm(panicMarkerPath(dataDir), { force: true });
}
