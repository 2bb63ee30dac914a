import { existsSync } from 'node:fs';
import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { sql } from 'kysely';
import type { Db } from '../../adapters/postgres/database.js';
import { hasFleet } from '../../adapters/postgres/dump.js';
import { type FleetRow, readFleet } from '../../adapters/postgres/fleet.js';
import { appliedMigrations } from '../../adapters/postgres/migrate.js';
import { migrations } from '../../adapters/postgres/migrations/index.js';
import { readNodeCertificate } from '../../adapters/postgres/node-certificate.js';
import { temporalNames } from '../../adapters/temporal/names.js';
import { DroverError } from '../../domain/errors.js';
import { readDatabaseId, refuseSharedQueue } from '../../operations/monitor/shared-queue.js';
import { dataDirHolder, whileLocked } from '../../workers/embedded/data-lock.js';
import { findPorts } from '../../workers/embedded/ports.js';
import { findTemporalDamage } from '../../workers/embedded/temporal.js';
import { findTemporalCli } from '../../workers/embedded/temporal-cli.js';
import { embeddedTemporalFile } from '../../workers/embedded/temporal-files.js';
import type { Environment } from '../../workers/environment.js';
import { visitDatabase } from '../../workers/visit-database.js';
import { type Finding, failed, failure, ok } from './finding.js';

type DatabaseFinding = Finding & { fleet?: FleetRow; databaseId?: string | null; ownPin?: string };

/** Neither creates nor migrates the database. */
export async function checkDatabase(environment: Environment): Promise<DatabaseFinding> {
  try {
    return await visitDatabase(environment, async (db) => ({
      ...(await inspect(db, environment)),
      databaseId: await readDatabaseId(db),
    }));
  } catch (error) {
    if (!(error instanceof DroverError)) return failure(error, 'Check that Postgres is up and DATABASE_URL is right.');
    if (error.kind !== 'not_found') return failure(error);
    return { ...ok(`The embedded database will be made in ${environment.dataDir}.`), databaseId: null };
  }
}

async function isReadOnly(db: Db): Promise<boolean> {
  const { rows } = await sql<{ transaction_read_only: string }>`show transaction_read_only`.execute(db);
  return rows[0]?.transaction_read_only === 'on';
}

async function inspect(db: Db, { databaseUrl, dataDir, fleet: name }: Environment): Promise<DatabaseFinding> {
  const place = databaseUrl === null ? `The embedded database in ${dataDir}` : 'The database';
  if ((await appliedMigrations(db)).some((applied) => !Object.hasOwn(migrations, applied))) {
    return failed(`${place} was written by a newer drover. Upgrade drover.`);
  }
  if (await isReadOnly(db)) {
    return failed(
      `${place} is read-only. Point DATABASE_URL at the primary, and turn default_transaction_read_only off.`,
    );
  }
  if (await hasFleet(db)) {
    const fleet = await readFleet(db);
    const holds = `${place} holds the fleet "${fleet.name}".`;
    if (fleet.name !== name) return failed(`${holds} Set DROVER_FLEET to that, or use another.`);
    return { ...ok(holds), fleet, ownPin: (await readNodeCertificate(db))?.pin };
  }
  const { rows } = await sql<{ may: boolean }>`select has_schema_privilege(current_schema(), 'create') as may`.execute(
    db,
  );
  if (rows[0]?.may) return ok(`${place} is ready for a new fleet.`);
  return failed('The user of DATABASE_URL may not create tables. Make it the owner of the database.');
}

const grpcFixes: Record<number, string> = {
  5: 'Create that namespace, or correct TEMPORAL_NAMESPACE.',
  7: 'Give the credentials write access to TEMPORAL_NAMESPACE.',
  16: 'Check TEMPORAL_API_KEY.',
};

async function checkEmbeddedTemporal({ temporal, dataDir }: Environment): Promise<Finding> {
  const cli = await findTemporalCli({ cli: temporal.cli, onProgress: console.error });
  if ((await dataDirHolder(dataDir)) !== null) return ok('The running drover has the embedded server.');
  const file = embeddedTemporalFile(dataDir);
  if (existsSync(file)) {
    const damage = await whileLocked(dataDir, () => findTemporalDamage({ ...temporal, cli, dataDir }));
    if (damage !== null) {
      return failed(
        `${file} is damaged (${damage}). The next start sets it aside, and starts the workflows again from the database.`,
      );
    }
  }
  await findPorts({ DROVER_TEMPORAL_PORT: temporal.port, DROVER_TEMPORAL_UI_PORT: temporal.uiPort });
  return ok(`The embedded server will run from ${cli}, and its ports are free.`);
}

/** Without `databaseId` the database could not be read, and its workers cannot be told from another's. */
export async function checkTemporal(environment: Environment, databaseId?: string | null): Promise<Finding> {
  const { address, namespace, connectionOptions } = environment.temporal;
  if (address === null) return checkEmbeddedTemporal(environment);
  const connection = Connection.lazy({ ...connectionOptions, address, interceptors: [] });
  try {
    const describe = (): Promise<unknown> => connection.workflowService.describeNamespace({ namespace });
    await connection.withDeadline(Date.now() + 15_000, describe);
    const link = { client: new Client({ connection, namespace }), names: temporalNames(environment.fleet) };
    if (databaseId !== undefined) await refuseSharedQueue(link, async () => databaseId);
    return ok(`${address} serves the namespace "${namespace}".`);
  } catch (error) {
    if (error instanceof DroverError && error.kind === 'refused') return failed(error.message);
    const fix = isGrpcServiceError(error) ? grpcFixes[error.code] : undefined;
    return failure(error, fix ?? 'Check that it is up, and TEMPORAL_ADDRESS and the TEMPORAL_TLS variables.');
  } finally {
    await connection.close();
  }
}
