import { formatRate } from './format.js';

export const defaultUnit = 'proof';

/** The `unit` setting as people read it. */
export interface UnitWords {
  one: string;
  many: string;
  /** To begin a sentence or a label. */
  One: string;
  Many: string;
  /** With its article: `an image`. */
  each: string;
  /** `images/h` */
  perHour: string;
}

type Rule = readonly [ending: RegExp, replacement: string];

/** The first rule that matches applies. For a word that they get wrong, the setting takes both forms. */
const toSingular: Rule[] = [
  [/\b(alias|atlas|bias|canvas|lens|series|status|bus)(es)?$/, '$1'],
  [/(analy|synthe|diagno)ses$/, '$1sis'],
  [/\b(movie|selfie|cookie|cache|tie)s$/, '$1'],
  [/(ss|sh|ch|x)es$/, '$1'],
  [/ies$/, 'y'],
  [/(?<![sui])s$/, ''],
];
const toPlural: Rule[] = [
  [/\bseries$/, '$&'],
  [/sis$/, 'ses'],
  [/(s|sh|(?<!epo)ch|x|z)$/, '$1es'],
  [/(?<![aeou])y$/, 'ies'],
  [/(?<=[\p{Script=Latin}\d])$/u, 's'],
];

/** In `page of text`, it is `page` that changes. */
function inflect(phrase: string, rules: Rule[]): string {
  const [noun = '', ...rest] = phrase.split(/(?= of )/);
  const rule = rules.find(([ending]) => ending.test(noun));
  return [rule ? noun.replace(...rule) : noun, ...rest].join('');
}

/** `Image` and `IMAGES` lose their capitals. `PDF`, `PoRep` and `3D` keep them. */
const uncapitalized = (phrase: string): string =>
  phrase.replace(/(?<![^ ])(\p{Lu}\p{Ll}{2,}|\p{Lu}{5,})(?![^ -])/gu, (word) => word.toLowerCase());

const capitalized = (phrase: string): string => phrase.replace(/^./u, (first) => first.toUpperCase());

/** Goes by the sound: an hour, an MRI scan, an x-ray, a unit, a URL. */
const vowelSound = /^((?!uni|us[ae]|uti|eu|one)[aeiou]|hour|[AEFHILMNORSX][A-Z\d]|[xX]-|8)/;

/** Takes the word in the singular or the plural, or both forms: `person, people`. */
export function unitWords(unit: string): UnitWords {
  const [typed = '', typedMany] = unit.split(',').map((form) => uncapitalized(form.trim()));
  const isQuantity = /^\d+[kKM]? .*s$/.test(typed);
  const one = typedMany !== undefined || isQuantity ? typed : inflect(typed, toSingular);
  const many = typedMany ?? (isQuantity ? typed : inflect(one, toPlural));
  return {
    one,
    many,
    One: capitalized(one),
    Many: capitalized(many),
    each: isQuantity ? `per ${one}` : `${vowelSound.test(one) ? 'an' : 'a'} ${one}`,
    perHour: `${many}/h`,
  };
}

/** `240 images/h` */
export const rateIn = (unit: string, perHour: number): string => `${formatRate(perHour)} ${unitWords(unit).perHour}`;

/**
 * Puts the unit in the place of "proof" in a fixed text of drover's own, such as a setting's help. Keys such as
 * `target_proofs_hr` stay. Never pass it text that holds a log, a command or anything else from outside.
 */
export function inUnit(unit: string, fixedText: string): string {
  const { one, many, One, Many, each } = unitWords(unit);
  const words: Record<string, string> = { 'a proof': each, proof: one, proofs: many, Proof: One, Proofs: Many };
  return fixedText.replace(/\b(a proof|[Pp]roofs?)\b/g, (word) => words[word] ?? word);
}
