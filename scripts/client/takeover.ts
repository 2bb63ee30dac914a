import { DroverError } from '../../domain/errors.js';
import { formatUsd, plural } from '../../domain/format.js';
import type { Takeover, TakeoverLine } from '../../domain/takeover/takeover.js';
import { connect } from './connect.js';
import { type JsonOption, plainLines, print } from './output.js';
import { table } from './table.js';

export type TakeoverOptions = JsonOption & { dryRun?: boolean };

function machineTable({ machines, dry_run }: Takeover): string {
  const outcomeOf = ({ outcome, why }: TakeoverLine): string =>
    ({ adopted: dry_run ? 'would be adopted' : 'adopted', known: 'adopted before', left: `left alone: ${why}` })[
      outcome
    ];
  return table(machines, [
    { title: 'machine', cell: ({ label }) => label },
    { title: 'state', cell: ({ state }) => state },
    { title: 'gpu', cell: ({ gpus }) => gpus },
    { title: '$/h', cell: ({ dph }) => dph && formatUsd(dph), align: 'right' },
    { title: 'outcome', cell: outcomeOf },
  ]);
}

function describe(takeover: Takeover, isObserving: boolean): string {
  const { machines, dry_run, bad_hosts, host_rates, warnings } = takeover;
  const adopted = machines.filter(({ outcome }) => outcome === 'adopted').length;
  const knowledge =
    bad_hosts + host_rates > 0 && `, with ${plural(bad_hosts, 'bad host')} and ${plural(host_rates, 'benchmark')}`;
  return [
    machines.length > 0 && `${machineTable(takeover)}\n`,
    `${dry_run ? 'Dry run: would adopt' : 'Adopted'} ${plural(adopted, 'machine')}${knowledge || ''}.`,
    ...warnings.map(plainLines),
    adopted > 0 &&
      !dry_run &&
      isObserving &&
      'The agent only observes. When "drover agent runs" looks right: drover config set autonomy=auto',
  ]
    .filter((line) => line !== false)
    .join('\n');
}

/** A dry run that would be refused fails as the real one would, after showing the machines. */
export async function printTakeover(options: JsonOption, takeover: Takeover): Promise<void> {
  const { autonomy } = await connect().config();
  print(options, takeover, () => describe(takeover, autonomy === 'observe'));
  if (takeover.refusal !== null) throw new DroverError('refused', plainLines(takeover.refusal));
}
