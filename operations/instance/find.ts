import type { Db } from '../../adapters/postgres/database.js';
import { type InstanceRow, instanceBy, instanceOfMachine } from '../../adapters/postgres/instances.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { isUuid } from '../../domain/market/label.js';
import type { Needs } from '../context.js';

/** `name` is a label, a market's id or a uuid. */
export async function findInstance(
  ctx: Needs<'markets'>,
  name: string | number,
  db: Db = ctx.db,
): Promise<InstanceRow> {
  const text = String(name).trim();
  let row = isUuid(text) ? await instanceBy(db, 'uuid', text) : null;
  for (const market of ctx.markets.known) {
    const id = market.machineIdIn(text);
    if (id !== null) row ??= await instanceOfMachine(db, market.name, id);
  }
  if (row !== null) return row;
  throw new DroverError(
    'not_found',
    `There is no instance "${oneLine(text, 60)}". Give a label such as C.123 or R.7h9k2m4n6p, its id or a uuid from: drover instances`,
  );
}
