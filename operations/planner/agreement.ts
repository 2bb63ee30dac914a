import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { sameValue } from '../../domain/instance/spec.js';
import { kindOfSetting, type SettingKey } from '../../domain/schemas/settings/index.js';
import type { Agreement } from '../../domain/views/replies.js';
import { type Precondition, readSettings } from '../settings.js';
import { previewOf } from './preview.js';
import { fleetSnapshot, lastOffers } from './snapshot.js';

const labelsNamed = 10;

const refusal = (cause: string): DroverError => new DroverError('refused', `${cause} Nothing is saved.`);

/** Holds a change of settings to what was shown to whoever agreed to it. */
export async function heldTo(
  ctx: Parameters<typeof previewOf>[0],
  { expected = {}, sheds }: Agreement,
): Promise<Precondition> {
  const unknown = Object.keys(expected).find((key) => kindOfSetting(key) === undefined);
  if (unknown !== undefined) {
    throw new DroverError('invalid', `expected: There is no setting "${oneLine(unknown, 60)}".`);
  }
  // Read here, because the check runs in a transaction.
  const offers = (sheds && (await lastOffers(ctx, await readSettings(ctx)))) ?? [];

  return async (db, inForce, patch) => {
    const moved = (Object.keys(expected) as SettingKey[]).filter((key) => !sameValue(expected[key], inForce[key]));
    if (moved.length > 0) throw refusal(`Somebody has changed ${moved.join(', ')} meanwhile.`);
    if (sheds === undefined) return;
    const going = previewOf(ctx, { ...(await fleetSnapshot(ctx, db)), offers }, patch).sheds;
    const others = going.filter(({ uuid }) => !sheds.includes(uuid)).map(({ label }) => label);
    if (others.length === 0) return;
    const more = others.length > labelsNamed ? ` and ${others.length - labelsNamed} more` : '';
    throw refusal(`The fleet has changed, and this would now shed ${others.slice(0, labelsNamed).join(', ')}${more}.`);
  };
}
