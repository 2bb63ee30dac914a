import type { Db } from '../../adapters/postgres/database.js';
import { type InstanceRow, instanceBy } from '../../adapters/postgres/instances.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { isUuid, vastIdIn } from '../../domain/market/label.js';

/** `name` is a label, a Vast id or a uuid. */
export async function findInstance(db: Db, name: string | number): Promise<InstanceRow> {
  const text = String(name).trim();
  const vastId = vastIdIn(text);
  let row: InstanceRow | null = null;
  if (vastId !== null) row = await instanceBy(db, 'vast_id', vastId);
  else if (isUuid(text)) row = await instanceBy(db, 'uuid', text);
  if (row !== null) return row;
  throw new DroverError(
    'not_found',
    `There is no instance "${oneLine(text, 60)}". Give a label such as C.123, a Vast id or a uuid from: drover instances`,
  );
}
