import type { Pause, PauseKind } from '../../domain/budget/pauses.js';
import type { Db } from './database.js';

export function storedPauses(db: Db, now: string): Promise<Pause[]> {
  return db
    .selectFrom('pauses')
    .selectAll()
    .where((where) => where.or([where('until', 'is', null), where('until', '>', now)]))
    .orderBy('since')
    .execute();
}

export async function savePause(db: Db, pause: Pause): Promise<void> {
  await db
    .insertInto('pauses')
    .values(pause)
    .onConflict((conflict) => conflict.column('kind').doUpdateSet(pause))
    .execute();
}

/** Answers with the pauses that it removed. */
export function removePauses(
  db: Db,
  which: PauseKind | { except: PauseKind } | { expiredBy: string },
): Promise<Pause[]> {
  const query = db.deleteFrom('pauses').returningAll();
  if (typeof which === 'string') return query.where('kind', '=', which).execute();
  return (
    'except' in which ? query.where('kind', '!=', which.except) : query.where('until', '<=', which.expiredBy)
  ).execute();
}
