import type { Command } from 'commander';
import { arrivalBucketSeconds } from '../../domain/demand/demand.js';
import { anySourceVariable, sourceVariables } from '../../domain/demand/sources.js';
import { formatDuration, formatRate } from '../../domain/format.js';
import { rateIn } from '../../domain/unit.js';
import type { DemandView } from '../../domain/views/replies.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, relativeTime } from '../client/output.js';
import { colours, type Field, fields } from '../client/table.js';
import { printInUnit } from '../client/unit.js';

const bucketsInHour = 3600 / arrivalBucketSeconds;
const sourceNames: Record<string, string> = { ...sourceVariables, curio: "Curio's database", prometheus: 'Prometheus' };

const notGiven = 'the source gives no completed_last_hour. See each machine with: drover instances';

const estimateNotes = {
  used: "Arrivals are estimated, from the queue's length and the completed tasks",
  too_short: 'Arrivals are estimated. The forecast uses them once they cover an hour',
  quiet: 'Arrivals are estimated. None are expected: the queue has been empty for 30m, and shows no daily pattern',
  uncounted: 'There is no forecast of arrivals until completed tasks are counted: see docs/demand.md',
};

function inBuckets(buckets: readonly number[], when: string): string | false {
  const total = buckets.reduce((sum, tasks) => sum + tasks, 0);
  return (
    buckets.length > 0 && `${formatRate(total)} in the ${when} ${formatDuration(buckets.length * arrivalBucketSeconds)}`
  );
}

function describe(demand: DemandView, unit: string): string {
  const {
    source,
    read_at,
    completed_last_hour: completed,
    failed_last_hour: failed,
    outside_proofs_hr: outside,
  } = demand;
  if (source === null) return `No source of demand is set. Set ${anySourceVariable}, and restart.`;
  const header: Field[] = [
    [
      'Source',
      `${sourceNames[source] ?? source}, ${read_at === undefined ? 'not read yet' : `read ${relativeTime(read_at)}`}`,
    ],
    ['Stale', demand.stale && (demand.error ?? 'no recent reading'), colours.yellow],
  ];
  if (read_at === undefined) return fields(header);
  return fields([
    ...header,
    ['Waiting', `${demand.pending}${demand.saturated ? ', and more: the backlog is capped and full' : ''}`],
    ['Running', demand.running],
    ['Arrived', inBuckets(demand.arrivals.slice(-bucketsInHour), 'last')],
    ['', demand.arrivals_estimate !== undefined && estimateNotes[demand.arrivals_estimate]],
    ['Upcoming', inBuckets(demand.upcoming?.slice(0, bucketsInHour) ?? [], 'next')],
    ['Completed', completed === undefined ? notGiven : `${completed} in the last hour`],
    ['Failed', failed !== undefined && `${failed} in the last hour`],
    ['Outside', `${rateIn(unit, outside ?? 0)} from workers that are not the fleet's`],
    ...(demand.outside_workers ?? []).map(({ name, proofs_hr }): Field => ['', `${name}: ${rateIn(unit, proofs_hr)}`]),
    ...(demand.warnings ?? []).map((warning): Field => ['Warning', warning, colours.yellow]),
  ]);
}

export function register(program: Command): void {
  clientCommand(program, 'demand', "show the queue's waiting, completed and failed tasks, and outside capacity").action(
    async (options: JsonOption) => printInUnit(options, await connect().demand(), describe),
  );
}
