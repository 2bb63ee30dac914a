import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { storedPauses } from '../../adapters/postgres/pauses.js';

// `drover panic` destroys machines without the database, so drover learns of each only when it vanishes, shows as down
// or times out. That may be after `drover resume`.

/** The instances that were live when a panic was ended, and whose machines no listing has shown since. */
const unconfirmedFact = fact<string[]>('unconfirmed_after_panic');

export async function notePanicEnded(db: Db): Promise<void> {
  const live = (await billingInstances(db)).filter(({ state }) => state !== 'killed').map(({ uuid }) => uuid);
  await unconfirmedFact.write(db, live.length === 0 ? null : live);
}

/** Call it before a listing. It answers with what to call after it, with the instances that are missing, down or on another market. */
export async function expectSurvivors(db: Db): Promise<(doubtful: readonly string[]) => Promise<void>> {
  const before = await unconfirmedFact.read(db);
  return async (doubtful) => {
    if (before === null) return;
    // Another market's listing may have confirmed some meanwhile.
    const left = ((await unconfirmedFact.read(db)) ?? []).filter(
      (uuid) => doubtful.includes(uuid) || !before.includes(uuid),
    );
    await unconfirmedFact.write(db, left.length === 0 ? null : left);
  };
}

/** Tells whether the end of an instance's machine is put down to a panic. */
export async function readPanicVictims(db: Db, now: string): Promise<(uuid: string) => boolean> {
  if ((await storedPauses(db, now)).some(({ kind }) => kind === 'panic')) return () => true;
  const unconfirmed = (await unconfirmedFact.read(db)) ?? [];
  return (uuid) => unconfirmed.includes(uuid);
}
