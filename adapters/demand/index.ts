import { createHash } from 'node:crypto';
import { arrivalBucketSeconds } from '../../domain/demand/demand.js';
import type { Workload, WorkloadReading } from '../../domain/demand/workload.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { dayMs } from '../../domain/time.js';
import { type CommandSource, commandReader } from './command.js';
import { countSince } from './counters.js';
import type { DemandDocument } from './document.js';
import { type PrometheusSource, prometheusReader } from './prometheus.js';
import type { DocumentReader } from './reader.js';
import { type SqlSource, sqlReader } from './sql.js';
import { type UrlSource, urlReader } from './url.js';

export type DemandSource = UrlSource | CommandSource | SqlSource | PrometheusSource;

const bucketsInWeek = (7 * dayMs) / 1000 / arrivalBucketSeconds;

function readerOf(source: DemandSource, timeoutMs: number): DocumentReader {
  switch (source.kind) {
    case 'url':
      return urlReader(source, timeoutMs);
    case 'command':
      return commandReader(source, timeoutMs);
    case 'sql':
      return sqlReader(source, timeoutMs);
    case 'prometheus':
      return prometheusReader(source, timeoutMs);
  }
}

/** Any queue that the document of docs/demand.md describes. */
export function createDocumentWorkload(source: DemandSource, timeoutMs = 10_000): Workload {
  const reader = readerOf(source, timeoutMs);
  return {
    source: source.kind,
    cordon: null,
    close: reader.close,
    async read(bookmark) {
      const document = await reader.read().catch((error: unknown) => {
        throw new DroverError('unavailable', `Cannot read ${reader.name}: ${messageOf(error)}.`);
      });
      return readingOf(document, countSince(bookmark, fingerprintOf(source), document));
    },
  };
}

/** Changes with the source's own variables. It is too short to identify a password in them. */
function fingerprintOf(source: DemandSource): string {
  const own = source.kind === 'command' ? source.command : source;
  return createHash('sha256').update(JSON.stringify(own)).digest('hex').slice(0, 4);
}

function readingOf(
  document: DemandDocument,
  { gained, flow, bookmark }: ReturnType<typeof countSince>,
): WorkloadReading {
  const { machines: _listed, completed_total: _counter, arrivals = [], upcoming, ...figures } = document;
  const provers = [...gained].map(([name, counts]) => ({
    address: name,
    name,
    ...counts,
    hasWorkWaiting: figures.pending > 0,
    takesWork: true,
    estimatedRate: null,
  }));
  return {
    figures: { ...figures, arrivals: arrivals.slice(-bucketsInWeek), upcoming: upcoming?.slice(0, bucketsInWeek) },
    provers,
    ...(arrivals.length === 0 && { flow }),
    bookmark,
  };
}
