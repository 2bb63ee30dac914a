import { type NotNull, sql } from 'kysely';
import type { AuditEntry, ConfigChange, SettingChange } from '../../domain/audit/entry.js';
import { type Db, json } from './database.js';

interface Page {
  limit: number;
  before?: number | undefined;
}

const keptEntries = 100_000;
/** Counted apart, so that a busy fleet's launches do not push the settings' history out. */
const keptConfigChanges = 10_000;

/** False when an entry has this key already. */
export async function insertAuditEntry(
  db: Db,
  entry: Omit<AuditEntry, 'id'> & { key: string | null },
  changes: readonly SettingChange[] | undefined,
): Promise<boolean> {
  const row = await db
    .insertInto('audit')
    .values({ ...entry, changes: changes === undefined ? null : json(changes) })
    .onConflict((conflict) => conflict.column('key').doNothing())
    .returning('id')
    .executeTakeFirst();
  return row !== undefined;
}

/** Newest first. A launch has no label yet, so an instance is shown under its present one. */
export function pageOfAudit(db: Db, { limit, before = Number.MAX_SAFE_INTEGER }: Page): Promise<AuditEntry[]> {
  return db
    .selectFrom('audit')
    .leftJoin('instances', 'instances.uuid', 'audit.instance')
    .select(['id', 'at', 'by', 'via', 'user', 'action'])
    .select(({ fn }) => [fn.coalesce('instances.label', 'target').as('target'), 'instance', 'reason'])
    .where('id', '<', before)
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
}

/** How often the agent's tools have done this since then, in a run or through MCP. */
export async function countByTools(db: Db, action: AuditEntry['action'], since: string): Promise<number> {
  const { count } = await db
    .selectFrom('audit')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .where('action', '=', action)
    .where('via', 'in', ['agent', 'mcp'])
    .where('at', '>', since)
    .executeTakeFirstOrThrow();
  return count;
}

/** Oldest first. */
export async function pageOfConfigChanges(
  db: Db,
  { limit, before = Number.MAX_SAFE_INTEGER }: Page,
): Promise<ConfigChange[]> {
  const rows = await db
    .selectFrom('audit')
    .select(['id', 'at', 'by', 'via', 'reason', 'changes'])
    .where('changes', 'is not', null)
    .where('id', '<', before)
    .orderBy('id', 'desc')
    .limit(limit)
    .$narrowType<{ changes: NotNull }>()
    .execute();
  return rows.reverse();
}

export async function pruneAudit(db: Db): Promise<void> {
  for (const [kind, kept] of [
    [sql`changes is null`, keptEntries],
    [sql`changes is not null`, keptConfigChanges],
  ] as const) {
    await sql`
      delete from audit
      where ${kind} and id <= (select id from audit where ${kind} order by id desc offset ${kept} limit 1)`.execute(db);
  }
}
