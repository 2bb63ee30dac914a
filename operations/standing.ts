import { readSettings } from '../adapters/postgres/fleet.js';
import type { InstanceRow } from '../adapters/postgres/instances.js';
import { deadlineMs } from '../domain/deadline.js';
import { oneLine } from '../domain/format.js';
import { describeGpus } from '../domain/offer.js';
import type { Standing } from '../domain/report.js';
import type { Settings } from '../domain/schemas/settings/index.js';
import type { Context } from './context.js';

/** Read `settings` after `row`, so that a revision never goes with older settings than those that caused it. */
export function standingOf(row: InstanceRow, settings: Settings): Standing {
  return {
    revision: row.revision,
    state: row.state,
    label: row.label,
    gpu: oneLine(describeGpus(row.offer), 60),
    dph: row.offer.dph,
    deadlineMs: deadlineMs(row, settings),
  };
}

export async function currentStanding(ctx: Context, row: InstanceRow): Promise<Standing> {
  return standingOf(row, await readSettings(ctx.db));
}
