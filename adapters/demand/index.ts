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
      return readingOf(document, bookmark);
    },
  };
}

function readingOf(
  { machines = [], completed_total: _, ...document }: DemandDocument,
  bookmark: unknown,
): WorkloadReading {
  const counted = countSince(bookmark, machines);
  const provers = [...counted.gained].map(([name, counts]) => ({
    address: name,
    name,
    ...counts,
    hasWorkWaiting: document.pending > 0,
    takesWork: true,
    estimatedRate: null,
  }));
  return {
    figures: {
      ...document,
      arrivals: document.arrivals?.slice(-bucketsInWeek) ?? [],
      upcoming: document.upcoming?.slice(0, bucketsInWeek),
    },
    provers,
    bookmark: counted.bookmark,
  };
}
