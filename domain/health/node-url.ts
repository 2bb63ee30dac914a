import type { Settings } from '../schemas/settings/index.js';
import { heartbeatSeconds } from './vitals.js';

/** What drover's own probes of `DROVER_NODE_URL` have shown. */
export interface NodeUrlRecord {
  url: string;
  /**
   * A probe tells whether machines can reach the URL. That is not known until one has got through, since many networks
   * cannot reach their own public address. It is disproved when heartbeats come while probes fail.
   */
  probe: 'untried' | 'telling' | 'useless';
  failing: { since_ms: number; cause: string } | null;
  /** Machines cannot reach drover. */
  is_down: boolean;
  recovered_ms: number;
}

export interface Probe {
  url: string;
  /** Why it failed, or null. */
  cause: string | null;
  heartbeatMs: number | null;
}

export function afterProbe(
  stored: NodeUrlRecord | null,
  probe: Probe,
  settings: Settings,
  nowMs: number,
): NodeUrlRecord {
  const { url, cause, heartbeatMs } = probe;
  const before = stored?.url === url ? stored : null;
  const withVerdict = (record: Pick<NodeUrlRecord, 'probe' | 'failing' | 'is_down'>): NodeUrlRecord => ({
    url,
    ...record,
    recovered_ms: stored?.is_down && !record.is_down ? nowMs : (stored?.recovered_ms ?? 0),
  });
  if (cause === null) return withVerdict({ probe: 'telling', failing: null, is_down: false });

  const failing = { since_ms: before?.failing?.since_ms ?? nowMs, cause };
  const quietMs = 2 * heartbeatSeconds(settings) * 1000;
  const isContradicted = heartbeatMs !== null && heartbeatMs > failing.since_ms + quietMs;
  const trust = isContradicted ? 'useless' : (before?.probe ?? 'untried');
  const isQuiet = heartbeatMs === null || nowMs - heartbeatMs > quietMs;
  return withVerdict({ probe: trust, failing, is_down: trust === 'telling' && before?.failing != null && isQuiet });
}
