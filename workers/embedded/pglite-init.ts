// Creates an empty database in the folder that its argument names.
import { PGlite } from '@electric-sql/pglite';

try {
  const db = await PGlite.create(process.argv[2]);
  await db.close();
  process.exit(0);
} catch (error) {
  // Node would print the line that threw, which in PGlite is the whole minified library.
  console.error(error instanceof Error ? error.message : JSON.stringify(error));
  process.exit(1);
}
