import { type Selectable, sql } from 'kysely';
import type { Machine } from '../../domain/market/provider.js';
import { type Db, json } from './database.js';
import type { MachinesTable } from './tables.js';

export type MachineRow = Selectable<MachinesTable>;

/** Stores what the market showed, in one statement however large the fleet. */
export async function saveMachines(
  db: Db,
  seen: readonly { uuid: string; machine: Machine }[],
  at: string,
): Promise<void> {
  if (seen.length === 0) return;
  const rows = seen.map(({ uuid, machine: { condition, status, ssh, fields } }) => ({
    uuid,
    condition,
    status,
    ssh,
    fields,
    down_since: condition === 'down' ? at : null,
  }));
  await sql`
    insert into machines select * from jsonb_populate_recordset(null::machines, ${json(rows)}::jsonb)
    on conflict (uuid) do update set
      condition = excluded.condition, status = excluded.status, ssh = excluded.ssh, fields = excluded.fields,
      down_since = case when excluded.down_since is not null then least(machines.down_since, excluded.down_since) end
    where (machines.condition, machines.status, machines.ssh, machines.fields)
      is distinct from (excluded.condition, excluded.status, excluded.ssh, excluded.fields)`.execute(db);
}

export async function readMachines(db: Db, uuids: readonly string[]): Promise<Map<string, MachineRow>> {
  const rows = await db.selectFrom('machines').selectAll().where(sql<boolean>`uuid = any(${uuids}::uuid[])`).execute();
  return new Map(rows.map((row) => [row.uuid, row]));
}

/** The machines of live instances that the market last showed as stopped or offline, by uuid. */
export async function downMachines(db: Db): Promise<Map<string, { status: string; since: string }>> {
  const { rows } = await sql<{ uuid: string; status: string; since: string }>`
    select uuid, status, down_since as since from machines join instances using (uuid)
    where down_since is not null and destroyed_at is null and killed_at is null`.execute(db);
  return new Map(rows.map((row) => [row.uuid, row]));
}

/** For a machine that has started again, which the next listing will show. */
export async function forgetDowntime(db: Db, uuid: string): Promise<void> {
  await db.updateTable('machines').set({ down_since: null }).where('uuid', '=', uuid).execute();
}
