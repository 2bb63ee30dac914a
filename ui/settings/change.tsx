import { ApiError, type SettingsPatch } from '../../api/client.js';
import { plural } from '../../domain/format.js';
import { sameValue } from '../../domain/instance/spec.js';
import type { SettingKey } from '../../domain/schemas/settings/index.js';
import { announce } from '../data/action.js';
import { queryClient } from '../data/changes.js';
import type { Result } from '../data/outcome.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';
import { Notice } from '../parts/notice.js';
import { ChangeList, keysOf } from './change-list.js';
import { type Bases, type Drafts, readDraft } from './drafts.js';
import { merged } from './merge.js';
import { Sheds, uuidsShed } from './sheds.js';

interface Edit {
  drafts: Drafts;
  bases: Bases;
  onSaved: () => void;
}

/** The change was refused, because what it was agreed on no longer holds. */
export const isOvertaken = (error: unknown): error is ApiError => error instanceof ApiError && error.status === 409;

/** What an edit comes to, on the settings and the fleet as they are now. */
async function planOf({ drafts, bases }: Edit) {
  const typed = Object.entries(drafts) as [SettingKey, string][];
  const mine = typed.map(([key, text]) => ({ key, value: readDraft(key, text) }));
  const inForce = await client.config();
  const set: SettingsPatch = Object.fromEntries(
    mine.map(({ key, value }) => [key, merged(key, bases[key], value, inForce[key])]),
  );
  const preview = await client.previewConfig(set);
  const theirs = mine
    .filter(({ key }) => !sameValue(bases[key], inForce[key]) && !sameValue(set[key], inForce[key]))
    .map(({ key }) => ({ key, from: bases[key] ?? null, to: inForce[key] }));
  const expected = Object.fromEntries(mine.map(({ key }) => [key, inForce[key]]));
  return { set, preview, theirs, agreement: { expected, sheds: uuidsShed(preview) } };
}

/** The server holds the edit to what was shown. If it then refuses, `refusal` heads a new question. */
async function saveOrAsk(edit: Edit, refusal?: string): Promise<void> {
  const { set, preview, theirs, agreement } = await planOf(edit);

  async function save(): Promise<Result | null> {
    try {
      const { settings, changes } = await client.changeConfig(set, agreement);
      queryClient.setQueryData(['settings'], settings);
      edit.onSaved();
      if (changes.length === 0) return { kind: 'unchanged', text: 'Those are the settings already.' };
      return { kind: 'done', text: `Saved ${keysOf(changes)}.` };
    } catch (error) {
      if (!isOvertaken(error)) throw error;
      await saveOrAsk(edit, error.message);
      return null;
    }
  }

  const shed = preview.sheds.length;
  if (shed === 0 && theirs.length === 0 && preview.may_change === undefined && refusal === undefined) {
    const result = await save();
    if (result !== null) announce(result);
    return;
  }
  const otherwise = theirs.length > 0 ? 'Save over a newer change?' : 'Save this change?';
  confirm({
    title: shed > 0 ? `This would shed ${plural(shed, 'machine')}` : otherwise,
    consequence: (
      <>
        {refusal && (
          <Notice tone="orange" urgent>
            {refusal}
          </Notice>
        )}
        {theirs.length > 0 && (
          <section aria-label="Changed elsewhere">
            <h3>Changed elsewhere since you began</h3>
            <ChangeList changes={theirs} />
          </section>
        )}
        <section aria-label="Your change">
          <h3>{preview.changes.length > 0 ? 'Your change' : 'Nothing is left to change'}</h3>
          <ChangeList changes={preview.changes} />
        </section>
        <Sheds preview={preview} />
      </>
    ),
    verb: 'Change it',
    destructive: shed > 0,
    act: save,
  });
}

/**
 * Saves drafts and says so. It asks first if that may shed machines, or if a setting no longer has its value in `bases`.
 * `onSaved` is not called if the operator declines.
 */
export const changeSettings = (drafts: Drafts, bases: Bases, onSaved: () => void = () => {}): Promise<void> =>
  saveOrAsk({ drafts, bases, onSaved });
