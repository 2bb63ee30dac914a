// Creates an empty database in the folder that its argument names.
import { PGlite } from '@electric-sql/pglite';

const db = await PGlite.create(process.argv[2]);
await db.close();
process.exit(0);
