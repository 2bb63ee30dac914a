import { openCurioDatabase } from './connection.js';

/** Whether a cluster has sectors to lose. `sectors_meta` still lists them when their index has been deleted. */
export async function holdsSectors(databaseUrl: string): Promise<boolean> {
  const database = openCurioDatabase(databaseUrl);
  try {
    const rows = await database.read((query) =>
      query('SELECT 1 WHERE EXISTS (SELECT 1 FROM sector_location) OR EXISTS (SELECT 1 FROM sectors_meta)'),
    );
    return rows.length > 0;
  } finally {
    await database.close();
  }
}
