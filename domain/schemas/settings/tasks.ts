import { defaultUnit } from '../../unit.js';
import { textUpTo } from '../values.js';
import { amount, text } from './kinds.js';

/** It goes into sentences, tables, webhooks and the prompt, so it holds nothing that any of them reads as markup. */
const isWord = (form: string): boolean => /^[\p{L}\p{N}][\p{L}\p{M}\p{N} -]*$/u.test(form) && /\p{L}/u.test(form);

const unit = textUpTo(40)
  .overwrite((typed) => typed.replace(/\p{Zs}+/gu, ' '))
  .refine((typed) => {
    const forms = typed.split(/ ?, ?/);
    return forms.length <= 2 && forms.every(isWord);
  }, 'must be a word of letters, digits, spaces and hyphens, such as "image", "audio minute" or "person, people"');

export const taskSettings = {
  unit: text(
    defaultUnit,
    'The word that people see for a task. Give an irregular plural after a comma. Keys and JSON keep their names.',
    unit,
  ),
  revenue_per_proof: amount(null, 'Dollars earned for a completed task. A change applies to today and later days.'),
};
