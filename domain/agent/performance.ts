import { formatRate, formatUsdEach, oneLine } from '../format.js';
import { describeGpus } from '../market/offer.js';
import { unitWords } from '../unit.js';
import type { HostRecord } from '../views/replies.js';

export interface Performance {
  gpu: string;
  rentals: number;
  failures: number;
  /** Proofs an hour: really completed where that is known, otherwise benchmarked. */
  rate: number | null;
  usd_per_proof: number | null;
}

export interface PerformanceReport {
  /** Means over the hosts with that GPU configuration. */
  gpus: (Performance & { hosts: number })[];
  hosts: (Performance & { machine_id: number; last_failure: string | null })[];
}

function mean(values: readonly (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length === 0 ? null : known.reduce((sum, value) => sum + value, 0) / known.length;
}

const cheapestFirst = (a: Performance, b: Performance): number =>
  (a.usd_per_proof ?? Number.MAX_VALUE) - (b.usd_per_proof ?? Number.MAX_VALUE) || (b.rate ?? 0) - (a.rate ?? 0);

function ofHost(record: HostRecord): PerformanceReport['hosts'][number] {
  const latest = record.benchmarks.toSorted((a, b) => a.measured_at.localeCompare(b.measured_at)).at(-1);
  return {
    machine_id: record.machine_id,
    gpu: oneLine(latest === undefined ? record.gpu_name : describeGpus(latest), 40),
    rentals: record.rentals,
    failures: record.failures,
    rate: record.observed_rate ?? latest?.bench_rate ?? null,
    usd_per_proof: record.usd_per_proof,
    last_failure: record.last_failure && oneLine(record.last_failure, 100),
  };
}

/** What `get_perf` answers and `fleet-performance.md` holds, cheapest proofs first. */
export function performanceOf(records: readonly HostRecord[]): PerformanceReport {
  const hosts = records.map(ofHost).sort(cheapestFirst);
  const gpus = [...new Set(hosts.map(({ gpu }) => gpu))].map((gpu) => {
    const alike = hosts.filter((host) => host.gpu === gpu);
    return {
      gpu,
      hosts: alike.length,
      rentals: alike.reduce((sum, { rentals }) => sum + rentals, 0),
      failures: alike.reduce((sum, { failures }) => sum + failures, 0),
      rate: mean(alike.map(({ rate }) => rate)),
      usd_per_proof: mean(alike.map(({ usd_per_proof }) => usd_per_proof)),
    };
  });
  return { gpus: gpus.sort(cheapestFirst), hosts };
}

/** Hosts choose their GPU names and part of their failures' reasons. */
const cell = (value: string | number | null): string => String(value ?? '').replace(/[\\|<>[\]`*&!]/g, '\\$&');

const table = (heading: string[], rows: (string | number | null)[][]): string =>
  [heading, heading.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');

const figures = ({ rate, usd_per_proof, rentals, failures }: Performance): (string | number | null)[] => [
  rate === null ? null : formatRate(rate),
  usd_per_proof === null ? null : formatUsdEach(usd_per_proof),
  rentals,
  failures,
];

export function performanceMarkdown({ gpus, hosts }: PerformanceReport, unit: string): string {
  const { one, perHour } = unitWords(unit);
  const columns = [perHour, `cost per ${one}`, 'rentals', 'failures'];
  const byGpu = gpus.map((each) => [each.gpu, each.hosts, ...figures(each)]);
  const byHost = hosts.map((each) => [each.machine_id, each.gpu, ...figures(each), each.last_failure]);
  return `# Fleet performance

drover rewrites this file, so edits are lost. A rate is what the host really completed where that is known, and its
latest benchmark otherwise.

## By GPU

${table(['GPU', 'hosts', ...columns], byGpu)}

## By host

${table(['host', 'GPU', ...columns, 'last failure'], byHost)}
`;
}
