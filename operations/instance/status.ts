import { readSettings } from '../../adapters/postgres/fleet.js';
import { acknowledge, type InstanceRow } from '../../adapters/postgres/instances.js';
import { oneLine } from '../../domain/format.js';
import { deadlineMs } from '../../domain/instance/deadline.js';
import type { InstanceStatus } from '../../domain/instance/report.js';
import { describeGpus } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Context } from '../context.js';

/** Read `settings` after `row`, so that a revision never goes with older settings than those that caused it. */
export function toInstanceStatus(row: InstanceRow, settings: Settings): InstanceStatus {
  return {
    revision: row.revision,
    state: row.state,
    label: row.label,
    gpu: oneLine(describeGpus(row.offer), 60),
    dph: row.offer.dph,
    deadlineMs: deadlineMs(row, settings),
  };
}

export async function readInstanceStatus(ctx: Context, row: InstanceRow): Promise<InstanceStatus> {
  await acknowledge(ctx.db, row.uuid, row.revision);
  return toInstanceStatus(row, await readSettings(ctx.db));
}
