import { fact } from '../../adapters/postgres/facts.js';
import type { Context } from '../../operations/context.js';
import type { Environment } from '../environment.js';

const said = fact<true>('embedded_caveat');

/** Says what the embedded servers do not promise, the first time that a database uses them outside the demo. */
export async function sayEmbeddedCaveat(ctx: Context, { databaseUrl, temporal }: Environment): Promise<void> {
  if (ctx.demo || (databaseUrl !== null && temporal.address !== null) || (await said.read(ctx.db))) return;
  ctx.log.warn(
    `This fleet spends money on embedded servers, with their data in ${ctx.dataDir}. They survive a crash of drover, but promise nothing after a power cut or a lost disk, and any user of this machine can reach an embedded Temporal. Run "drover backup" regularly, or set DATABASE_URL and TEMPORAL_ADDRESS: see docs/operations.md`,
  );
  await said.write(ctx.db, true);
}
