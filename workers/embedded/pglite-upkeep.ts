import { setImmediate } from 'node:timers/promises';
import type { PgliteServer } from './pglite-server.js';

/**
 * PGlite has no background processes, so nothing else would reclaim dead rows or recycle the write-ahead log. It goes a
 * table at a time, because clients wait during each statement.
 */
export async function reclaimSpace(server: PgliteServer): Promise<void> {
  const tables = await server.run<{ name: string }>(
    `select oid::regclass::text as name from pg_class where relkind = 'r'`,
  );
  for (const { name } of tables) {
    // PGlite never yields to the event loop, so the clients' messages would not be read.
    await setImmediate();
    await server.run(`vacuum (analyze) ${name}`);
  }
  await server.run('checkpoint');
}
