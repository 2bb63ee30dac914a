import type { Db } from '../../adapters/postgres/database.js';
import { readSettings } from '../../adapters/postgres/fleet.js';
import { acknowledge, type InstanceRow } from '../../adapters/postgres/instances.js';
import { readCosts } from '../../adapters/postgres/ledger.js';
import { oneLine, roundedUsd } from '../../domain/format.js';
import { deadlineMs } from '../../domain/instance/deadline.js';
import { currentDph } from '../../domain/instance/instance.js';
import { type InstanceStatus, rentalPhase } from '../../domain/instance/report.js';
import { describeGpus } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { Needs } from '../context.js';

/** Read `settings` after `row`, so that a revision never goes with older settings than those that caused it. */
export async function readStatus(db: Db, row: InstanceRow, settings: Settings, now: string): Promise<InstanceStatus> {
  const costUsd = (await readCosts(db, [row.uuid], now)).get(row.uuid)?.usd ?? 0;
  return {
    revision: row.revision,
    state: row.state,
    label: row.label,
    gpu: oneLine(describeGpus(row.offer), 60),
    dph: currentDph({ ...row, destroyed_at: null }),
    deadlineMs: deadlineMs(row, settings),
    rental: rentalPhase(row),
    ...(row.power_order !== null && { order: row.power_order }),
    drain_reason: row.drain_reason,
    kill_cause: row.kill_cause,
    kill_reason: row.kill_reason,
    cost_usd: roundedUsd(costUsd),
    cost_at: now,
  };
}

/** For an activity of the instance's own workflow, whose result then carries this revision to it. */
export async function acknowledgeStatus(ctx: Needs, row: InstanceRow): Promise<InstanceStatus> {
  if (row.revision > row.acknowledged_revision) await acknowledge(ctx.db, row.uuid, row.revision);
  return readStatus(ctx.db, row, await readSettings(ctx.db), ctx.clock.now());
}

/** A create can wait minutes for its turn, and its workflow must not seem to have missed the launch in that time. */
export const acknowledgeLaunch = (ctx: Needs, uuid: string): Promise<void> => acknowledge(ctx.db, uuid, 1);
