import type { LogLine } from '../../domain/views/replies.js';
import type { Db } from './database.js';

export interface OwnLogEntry {
  at: string;
  level: string;
  text: string;
}

export async function appendOwnLog(db: Db, entries: readonly OwnLogEntry[]): Promise<void> {
  if (entries.length > 0) await db.insertInto('own_log').values(entries).execute();
}

export async function tailOfOwnLog(db: Db, lines: number): Promise<LogLine[]> {
  const rows = await db.selectFrom('own_log').selectAll().orderBy('id', 'desc').limit(lines).execute();
  return rows.reverse().map((row) => ({ src: row.level, text: row.text, ts: Date.parse(row.at) }));
}
