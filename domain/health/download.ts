import type { Offer } from '../market/offer.js';
import type { Settings } from '../schemas/settings/index.js';
import { minuteMs } from '../time.js';

export interface Download {
  bytes: number;
  at_ms: number;
  /** Over the last minutes. Null until it has been seen twice. */
  bytes_per_second: number | null;
}

const recheckMs = 5 * minuteMs;
/** `params_gb` is an estimate, and the last step, checking the files, adds no bytes. */
const completeShare = 0.98;

export function trackDownload(before: Download | null, bytes: number, nowMs: number, settings: Settings): Download {
  if (before === null || bytes < before.bytes) return { bytes, at_ms: nowMs, bytes_per_second: null };
  const seconds = (nowMs - before.at_ms) / 1000;
  if (seconds <= 0) return before;
  const latest = (bytes - before.bytes) / seconds;
  const memory = Math.exp(-seconds / Math.min(120, settings.params_timeout / 4));
  return { bytes, at_ms: nowMs, bytes_per_second: latest + ((before.bytes_per_second ?? latest) - latest) * memory };
}

/**
 * The new deadline of a download that has run out of time, or null when it gets none. It gets a few minutes at a time,
 * for as long as its speed will bring it to the end within `download_grace`.
 */
export function extendDownload(
  download: Download | null,
  startedMs: number,
  nowMs: number,
  settings: Settings,
): number | null {
  const limitMs = startedMs + (settings.params_timeout + settings.download_grace) * 1000;
  if (download === null || nowMs >= limitMs) return null;
  if (nowMs - download.at_ms > 4 * Math.max(1, settings.heartbeat_interval) * 1000) return null;
  const remainingBytes = settings.params_gb * 1e9 * completeShare - download.bytes;
  const endsMs =
    remainingBytes <= 0 ? nowMs : download.at_ms + (remainingBytes / (download.bytes_per_second ?? 0)) * 1000;
  return endsMs <= limitMs ? Math.min(limitMs, nowMs + recheckMs) : null;
}

/**
 * How far a download had got when it was cut off. After its last report it went on for at most one heartbeat. One that
 * never reported is taken to have run at its link's speed.
 */
export function bytesWhenCut(
  download: Download | null,
  { inet_down_mbps }: Pick<Offer, 'inet_down_mbps'>,
  { startedMs, cutMs }: { startedMs: number; cutMs: number },
  settings: Settings,
): number {
  const bytesPerSecond = download?.bytes_per_second ?? (inet_down_mbps * 1e6) / 8;
  if (download === null) return (bytesPerSecond * (cutMs - startedMs)) / 1000;
  return download.bytes + bytesPerSecond * Math.min((cutMs - download.at_ms) / 1000, settings.heartbeat_interval);
}
