import { formatDph, formatRate, formatUsd } from '../../domain/format.js';
import { describeGpus } from '../../domain/market/offer.js';
import type { InstanceEvent, InstanceView } from '../../domain/views/replies.js';
import { distanceTo, relativeTime, utcTime } from './output.js';
import { statePaint } from './paints.js';
import { fields, table } from './table.js';

function noteOn(instance: InstanceView): string {
  if (instance.state === 'killed') return `${instance.destroyed_at ? '' : 'being destroyed; '}${instance.kill_reason}`;
  if (instance.state === 'draining') return instance.drain_reason ?? '';
  return [
    instance.held_until && `held for ${distanceTo(instance.held_until)} more`,
    instance.outdated && 'outdated',
    instance.replaces && instance.state !== 'running' && 'a replacement',
  ]
    .filter(Boolean)
    .join(', ');
}

function rateOf({ observed_rate, bench_rate }: InstanceView): string | null {
  const rate = observed_rate ?? bench_rate;
  return rate === null ? null : formatRate(rate);
}

export function instanceTable(instances: readonly InstanceView[]): string {
  return table(instances, [
    { title: 'instance', cell: (each) => each.label },
    { title: 'state', cell: (each) => each.state, paint: (each) => statePaint(each.state) },
    { title: 'for', cell: (each) => distanceTo(each.state_since), align: 'right' },
    { title: 'gpu', cell: (each) => describeGpus(each.offer) },
    { title: 'host', cell: (each) => each.offer.machine_id, align: 'right' },
    { title: '$/h', cell: (each) => formatUsd(each.offer.dph), align: 'right' },
    { title: 'proofs/h', cell: rateOf, align: 'right' },
    { title: '$/proof', cell: (each) => each.usd_per_proof && formatUsd(each.usd_per_proof), align: 'right' },
    { title: 'cost', cell: (each) => formatUsd(each.cost_usd), align: 'right' },
    { title: 'note', cell: noteOn, maxWidth: 100 },
  ]);
}

function details(instance: InstanceView): string {
  const { offer, state, bench_rate, observed_rate, deadline_at, held_until, usd_per_proof } = instance;
  const memory = `${Math.round(offer.gpu_ram_gb)} GB each, ${Math.round(offer.cpu_ram_gb)} GB RAM`;
  const quoted = instance.quoted_dph === offer.dph ? '' : ` (quoted ${formatDph(instance.quoted_dph)})`;
  const timeout = deadline_at === null ? '' : `, times out ${relativeTime(deadline_at)}`;
  const measured = bench_rate === null ? 'none' : `${formatRate(bench_rate)} proofs/h`;
  return fields([
    ['Instance', instance.label],
    ['Uuid', instance.uuid],
    ['State', `${state} for ${distanceTo(instance.state_since)}${timeout}`, statePaint(state)],
    ['Ended', instance.kill_cause && `${instance.kill_cause}: ${noteOn(instance)}`],
    ['Held until', held_until && `${utcTime(held_until)}, ${relativeTime(held_until)}`],
    ['Hardware', `${describeGpus(offer)}, ${memory}, ${Math.round(offer.cpu_cores)} cores`],
    ['Host', [offer.machine_id, offer.location, `${Math.round(offer.inet_down_mbps)} Mb/s`].filter(Boolean).join(', ')],
    ['Price', `${formatDph(offer.dph)}${quoted}${usd_per_proof ? `, ${formatUsd(usd_per_proof)} a proof` : ''}`],
    ['Cost so far', formatUsd(instance.cost_usd)],
    ['Benchmark', `${measured}, pass mark ${formatRate(instance.min_rate)}`],
    ['Observed', observed_rate != null && `${formatRate(observed_rate)} proofs/h`],
    ['Proofs done', instance.proofs_done],
    ['Image', `${instance.image ?? 'unknown'}${instance.outdated ? ' (outdated)' : ''}`],
    ['Launched by', `${instance.launched_by}: ${instance.launch_reason}`],
    ['Replaces', instance.replaces],
    ['Runner id', instance.runner_id],
    ['Vast says', instance.vast_status],
    ['SSH', instance.ssh_command],
    ['Workflow', instance.workflow_url ?? instance.workflow_id],
  ]);
}

export function describeInstance(instance: InstanceView & { events: InstanceEvent[] }): string {
  const timeline = table(instance.events, [
    { title: 'time', cell: (event) => utcTime(event.at) },
    {
      title: 'state',
      cell: (event) => (event.from_state === event.to_state ? '' : event.to_state),
      paint: (event) => statePaint(event.to_state),
    },
    { title: 'what happened', cell: (event) => event.reason },
  ]);
  return `${details(instance)}\n\n${timeline}`;
}
