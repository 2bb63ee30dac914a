import { sql } from 'kysely';
import type { Pause, PauseKind } from '../../domain/budget/pauses.js';
import type { Db } from './database.js';
import type { PausesTable } from './tables.js';

// The key of a pause on one market is its kind, a colon and the market's name.

const keyOf = ({ kind, market }: Pick<Pause, 'kind' | 'market'>): string =>
  market === undefined ? kind : `${kind}:${market}`;

function fromRow(row: PausesTable): Pause {
  const [kind, market] = row.kind.split(':');
  return { ...row, kind: kind as PauseKind, ...(market !== undefined && { market }) };
}

export async function storedPauses(db: Db, now: string): Promise<Pause[]> {
  const rows = await db
    .selectFrom('pauses')
    .selectAll()
    .where((where) => where.or([where('until', 'is', null), where('until', '>', now)]))
    .orderBy('since')
    .execute();
  return rows.map(fromRow);
}

export async function savePause(db: Db, pause: Pause): Promise<void> {
  const row = { kind: keyOf(pause), reason: pause.reason, since: pause.since, until: pause.until };
  await db
    .insertInto('pauses')
    .values(row)
    .onConflict((conflict) => conflict.column('kind').doUpdateSet(row))
    .execute();
}

/** A kind alone means its pauses on every market, and with a market those that apply there. Answers with the pauses that it removed. */
export async function removePauses(
  db: Db,
  which: PauseKind | { kind: PauseKind; market: string } | { except: PauseKind } | { expiredBy: string },
): Promise<Pause[]> {
  const all = db.deleteFrom('pauses').returningAll();
  const chosen = () => {
    if (typeof which === 'string') return all.where(sql`split_part(kind, ':', 1)`, '=', which);
    if ('kind' in which) return all.where('kind', 'in', [keyOf(which), which.kind]);
    return 'except' in which ? all.where('kind', '!=', which.except) : all.where('until', '<=', which.expiredBy);
  };
  return (await chosen().execute()).map(fromRow);
}
