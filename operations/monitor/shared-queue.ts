import type { Db } from '../../adapters/postgres/database.js';
import { hasFleet } from '../../adapters/postgres/dump.js';
import { restoreFact } from '../../adapters/postgres/facts.js';
import { readFleet } from '../../adapters/postgres/fleet.js';
import type { TemporalLink } from '../../adapters/temporal/link.js';
import { findOtherWorker, otherPollers } from '../../adapters/temporal/other-workers.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { keepAlerts, type NewAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { workerSinceMs } from './presence.js';

/** A poll lasts up to a minute, so a worker that has died is last seen within this time. */
const longestPollMs = 70_000;
const alertKey = 'shared_queue';

/** A restored copy keeps its installation, since its machines bear that, but is another database. */
export async function databaseIdOf(db: Db, installation: string): Promise<string> {
  const restore = await restoreFact.read(db);
  return restore === null ? installation : `${installation}.${restore.id}`;
}

/** Null for a database that holds no fleet yet. */
export async function readDatabaseId(db: Db): Promise<string | null> {
  return (await hasFleet(db)) ? databaseIdOf(db, (await readFleet(db)).installation) : null;
}

const describe = ({ client, names }: TemporalLink, identity: string): string =>
  `A drover with another database (${oneLine(identity, 100)}) works on the fleet "${names.fleet}" in the Temporal namespace "${client.options.namespace}", so each would get the other's signals. ` +
  'For a second fleet, set DROVER_FLEET to a name of its own, or use another TEMPORAL_NAMESPACE. If it is the same fleet, correct DATABASE_URL, or stop the other first.';

export async function refuseSharedQueue(link: TemporalLink, readId: () => Promise<string | null>): Promise<void> {
  const other = await findOtherWorker(link, readId);
  if (other !== null) throw new DroverError('refused', describe(link, other));
}

/** The check at the start cannot see a drover that starts at the same moment, or that is frozen or cut off then. */
export async function warnOfSharedQueue(ctx: Needs<'databaseId' | 'fleet' | 'temporal' | 'webhook'>): Promise<void> {
  const upSinceMs = await workerSinceMs(ctx);
  if (upSinceMs === null || ctx.clock.nowMs() < upSinceMs + longestPollMs) return;
  const sinceMs = Math.max(upSinceMs + longestPollMs, ctx.clock.nowMs() - longestPollMs);
  const [other] = await otherPollers(ctx.temporal, ctx.databaseId, sinceMs);
  const alerts: NewAlert[] =
    other === undefined ? [] : [{ key: alertKey, severity: 'critical', message: describe(ctx.temporal, other) }];
  await keepAlerts(ctx, alertKey, alerts);
}
