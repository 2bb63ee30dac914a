import type { Command } from 'commander';
import { formatRate, formatUsdEach } from '../../domain/format.js';
import { unitWords } from '../../domain/unit.js';
import type { HostRecord } from '../../domain/views/replies.js';
import { connect } from '../client/connect.js';
import { clientCommand, distanceTo, type JsonOption, relativeTime } from '../client/output.js';
import { table } from '../client/table.js';
import { printInUnit } from '../client/unit.js';

function noteOn({ banned, shunned_until, last_failure }: HostRecord): string {
  if (banned !== null) return banned === '' ? 'banned' : `banned: ${banned}`;
  if (shunned_until !== null) return `shunned for ${distanceTo(shunned_until)} more: ${last_failure}`;
  return last_failure === null ? '' : `last failure: ${last_failure}`;
}

function benchmarksOf({ benchmarks }: HostRecord): string | null {
  return benchmarks.map(({ num_gpus, bench_rate }) => `${formatRate(bench_rate)} (${num_gpus}x)`).join(', ') || null;
}

function describeHosts(hosts: HostRecord[], unit: string): string {
  if (hosts.length === 0) return 'No host has been rented, benchmarked or banned.';
  return table(hosts, [
    { title: 'host', cell: (host) => host.machine_id, maxWidth: 250 },
    { title: 'gpu', cell: (host) => host.gpu_name || null },
    { title: 'rentals', cell: (host) => host.rentals, align: 'right' },
    { title: 'failures', cell: (host) => host.failures, align: 'right' },
    { title: 'benchmark', cell: benchmarksOf, align: 'right' },
    { title: 'observed', cell: (host) => host.observed_rate && formatRate(host.observed_rate), align: 'right' },
    {
      title: `$/${unitWords(unit).one}`,
      cell: (host) => host.usd_per_proof && formatUsdEach(host.usd_per_proof),
      align: 'right',
    },
    { title: 'last rented', cell: (host) => host.last_rented_at && relativeTime(host.last_rented_at) },
    { title: 'note', cell: noteOn, maxWidth: 100 },
  ]);
}

async function hosts(options: JsonOption): Promise<void> {
  await printInUnit(options, await connect().hosts(), describeHosts);
}

export function register(program: Command): void {
  clientCommand(program, 'hosts', 'list what each host has done for the fleet, with bans and shuns').action(hosts);
}
