import { formatDph, formatRate, formatUsd, formatUsdEach, plural } from '../../domain/format.js';
import { isStopped } from '../../domain/instance/lifecycle.js';
import { countryCodeOf, describeGpus, isStock, priceOf } from '../../domain/market/offer.js';
import { defaultUnit, rateIn, unitWords } from '../../domain/unit.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import { describePrice, shownDph } from '../../domain/views/prices.js';
import type { InstanceEvent, InstanceView } from '../../domain/views/replies.js';
import { distanceTo, relativeTime, utcTime } from './output.js';
import { statePaint } from './paints.js';
import { type Column, fields, table } from './table.js';

function noteOn(instance: InstanceView): string {
  if (instance.state === 'killed') return `${instance.destroyed_at ? '' : 'being destroyed; '}${instance.kill_reason}`;
  if (instance.state === 'draining') return instance.drain_reason ?? '';
  return [
    instance.bid_dph != null && `a bid of ${formatDph(instance.bid_dph)}`,
    isStopped(instance.state) && instance.deadline_at && `destroyed ${relativeTime(instance.deadline_at)}`,
    instance.symptom && `suspect: ${instance.symptom.text}`,
    instance.trusted_rate != null && `implausible benchmark, counts as ${formatRate(instance.trusted_rate)}`,
    instance.held_until && `held for ${distanceTo(instance.held_until)} more`,
    instance.outdated && 'outdated',
    instance.replaces && (instance.state !== 'running' || instance.unproven) && 'a replacement',
  ]
    .filter(Boolean)
    .join(', ');
}

const shownRate = (rate: number | null | undefined): string | null => (rate == null ? null : formatRate(rate));

export function instanceTable(instances: readonly InstanceView[], unit = defaultUnit): string {
  const market: Column<InstanceView> = { title: 'market', cell: marketTitleOf };
  const host: Column<InstanceView> = { title: 'host', cell: (each) => each.offer.machine_id, align: 'right' };
  const namingHosts = instances.filter(({ offer }) => !isStock(offer)).length;
  const hasSeveralMarkets = new Set(instances.map(marketTitleOf)).size > 1;
  return table(instances, [
    { title: 'instance', cell: (each) => each.label },
    { title: 'state', cell: (each) => each.state, paint: (each) => statePaint(each.state) },
    { title: 'for', cell: (each) => distanceTo(each.state_since), align: 'right' },
    { title: 'gpu', cell: (each) => describeGpus(each.offer) },
    ...(hasSeveralMarkets || namingHosts < instances.length ? [market] : []),
    ...(namingHosts > 0 ? [host] : []),
    { title: 'country', cell: (each) => countryCodeOf(each.offer) },
    { title: '$/h', cell: (each) => formatUsd(shownDph(each)), align: 'right' },
    { title: 'bench/h', cell: (each) => shownRate(each.bench_rate), align: 'right' },
    { title: 'real/h', cell: (each) => shownRate(each.observed_rate), align: 'right' },
    { title: 'done', cell: (each) => each.proofs_done, align: 'right' },
    { title: 'failed', cell: (each) => each.proofs_failed, align: 'right' },
    {
      title: `$/${unitWords(unit).one}`,
      cell: (each) => each.usd_per_proof && formatUsdEach(each.usd_per_proof),
      align: 'right',
    },
    { title: 'cost', cell: (each) => formatUsd(each.cost_usd), align: 'right' },
    { title: 'image', cell: (each) => each.image, maxWidth: 40 },
    { title: 'note', cell: noteOn, maxWidth: 100 },
  ]);
}

function details(instance: InstanceView, unit: string): string {
  const { each, Many } = unitWords(unit);
  const {
    offer,
    state,
    bench_rate,
    observed_rate,
    deadline_at,
    held_until,
    usd_per_proof,
    interruptions = [],
  } = instance;
  const memory = `${Math.round(offer.gpu_ram_gb)} GB each, ${Math.round(offer.cpu_ram_gb)} GB RAM`;
  const quoted = instance.quoted_dph === priceOf(instance) ? '' : ` (quoted ${formatDph(instance.quoted_dph)})`;
  const timeout = deadline_at === null ? '' : `, times out ${relativeTime(deadline_at)}`;
  const measured = bench_rate === null ? 'none' : rateIn(unit, bench_rate);
  return fields([
    ['Instance', instance.label],
    ['Uuid', instance.uuid],
    ['State', `${state} for ${distanceTo(instance.state_since)}${timeout}`, statePaint(state)],
    ['Ended', instance.kill_cause && `${instance.kill_cause}: ${noteOn(instance)}`],
    ['Suspect', state !== 'killed' && instance.symptom?.text],
    ['Held until', held_until && `${utcTime(held_until)}, ${relativeTime(held_until)}`],
    ['Hardware', `${describeGpus(offer)}, ${memory}, ${Math.round(offer.cpu_cores)} cores`],
    ['Market', marketTitleOf(instance)],
    !isStock(offer)
      ? [
          'Host',
          [offer.machine_id, offer.location, `${Math.round(offer.inet_down_mbps)} Mb/s`].filter(Boolean).join(', '),
        ]
      : ['Offer', [offer.offer_id, offer.location].filter(Boolean).join(', ')],
    ['Price', `${describePrice(instance)}${quoted}${usd_per_proof ? `, ${formatUsdEach(usd_per_proof)} ${each}` : ''}`],
    [
      'Interrupted',
      interruptions.length > 0 &&
        `${plural(interruptions.length, 'time')}, last ${relativeTime(interruptions.at(-1)?.at ?? instance.state_since)}`,
    ],
    ['Start refused', state === 'parked' && instance.unpark_refused_at && relativeTime(instance.unpark_refused_at)],
    ['Cost so far', formatUsd(instance.cost_usd)],
    ['Benchmark', `${measured}, pass mark ${formatRate(instance.min_rate)}`],
    ['Observed', observed_rate != null && rateIn(unit, observed_rate)],
    [
      'Counts as',
      instance.trusted_rate != null && `${rateIn(unit, instance.trusted_rate)}, since the benchmark is implausible`,
    ],
    [`${Many} done`, instance.proofs_done],
    [`${Many} failed`, instance.proofs_failed],
    ['Image', `${instance.image ?? 'unknown'}${instance.outdated ? ' (outdated)' : ''}`],
    ['Launched by', `${instance.launched_by}: ${instance.launch_reason}`],
    ['Replaces', instance.replaces],
    ['Runner id', instance.runner_id],
    [`${marketTitleOf(instance)} says`, instance.vast_status],
    ['SSH', instance.ssh_command],
    ['Workflow', instance.workflow_url ?? instance.workflow_id],
  ]);
}

export function describeInstance(instance: InstanceView & { events: InstanceEvent[] }, unit = defaultUnit): string {
  const timeline = table(instance.events, [
    { title: 'time', cell: (event) => utcTime(event.at) },
    {
      title: 'state',
      cell: (event) => (event.from_state === event.to_state ? '' : event.to_state),
      paint: (event) => statePaint(event.to_state),
    },
    { title: 'what happened', cell: (event) => event.reason },
  ]);
  return `${details(instance, unit)}\n\n${timeline}`;
}
