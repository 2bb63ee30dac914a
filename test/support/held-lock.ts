import { connectDatabase, type Db, patientTimeouts } from '../../adapters/postgres/database.js';

/** Takes a lock in a transaction of its own, for up to a minute. Answers with the function that frees it. */
export async function holdLock(url: string, lock: (db: Db) => Promise<unknown>): Promise<() => Promise<void>> {
  const db = connectDatabase(url, patientTimeouts);
  const tx = await db.startTransaction().execute();
  await lock(tx);
  return async () => {
    await tx
      .rollback()
      .execute()
      .catch(() => {});
    await db.destroy();
  };
}
