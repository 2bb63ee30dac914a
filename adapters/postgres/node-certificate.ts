import { makeCertificate, type PinnedCertificate } from '../http/certificate.js';
import { type Db, json } from './database.js';
import { fact } from './facts.js';

const key = 'node_certificate';

export const readNodeCertificate = fact<PinnedCertificate>(key).read;

/** The node port's own certificate. Of processes that make one at the same time, all take the first that is stored. */
export async function ensureNodeCertificate(db: Db): Promise<PinnedCertificate> {
  const stored = await readNodeCertificate(db);
  if (stored !== null) return stored;
  await db
    .insertInto('facts')
    .values({ key, value: json(await makeCertificate()) })
    .onConflict((conflict) => conflict.column('key').doNothing())
    .execute();
  return ensureNodeCertificate(db);
}
