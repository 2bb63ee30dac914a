import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { ProviderError } from '../../domain/market/provider.js';
import { readNumber } from '../../domain/quantities.js';
import { didYouMean } from '../../domain/suggest.js';
import { driverNumber, type FieldKind, fieldAliases, fieldMultipliers, offerFields } from './filter-fields.js';
import { placesIn, unknownPlace } from './places.js';

export type Scalar = string | number | boolean | null;
export type Comparison = 'eq' | 'neq' | 'gt' | 'gte' | 'lt' | 'lte';

/** One test of an offer, in the names and units of Vast's API. */
export type Condition =
  { field: string; op: Comparison; value: Scalar } | { field: string; op: 'in' | 'notin'; value: Scalar[] };

/** A condition, and the term that it was read from. */
export type FilterTerm = Condition & { text: string };

interface Term {
  /** As typed, for messages. */
  text: string;
  name: string;
  operator: string;
  value: string;
}

export const defaultTerms: readonly FilterTerm[] = [
  { field: 'verified', op: 'eq', value: true, text: 'verified=true' },
  { field: 'external', op: 'eq', value: false, text: 'external=false' },
  { field: 'rentable', op: 'eq', value: true, text: 'rentable=true' },
];

const spellings: [Condition['op'], string[]][] = [
  ['eq', ['=', '==', 'eq']],
  ['neq', ['!=', '≠', 'neq', 'noteq']],
  ['gt', ['>', 'gt']],
  ['gte', ['>=', '≥', 'gte']],
  ['lt', ['<', 'lt']],
  ['lte', ['<=', '≤', 'lte']],
  ['in', ['in']],
  ['notin', ['notin', 'nin']],
];

const expected: Record<FieldKind, string> = {
  number: 'a number without a unit',
  flag: 'true, false or any',
  text: 'text',
  release: 'a release such as 22.04',
  driver: 'a version such as 535.86.05',
};

const wordOperator = /[lg]te?|n?eq|nin|not ?eq|not ?in|in/.source;
const termPattern = new RegExp(
  `(\\w+)( ?[=><!≤≥≠]+| (?:${wordOperator})(?=[ [])) ?(\\[[^\\]]*\\]|"[^"]*"|'[^']*'|[^ ]*)[,;]?(?: (?:and |&& )?|$)`,
  'giy',
);

function refuse(term: string, problem: string): never {
  throw new Error(`cannot read "${oneLine(term, 80)}": ${problem}`);
}

const unquoted = (text: string): string => text.replace(/^(["'`])(.*)\1$/, '$2').trim();

/** Undoes what word processors, chat and shells do to a filter on its way here. */
function tidied(text: string): string {
  const plain = text
    .replace(/[\u200b-\u200d\u2060\ufeff]/g, '')
    .replace(/[“”„«»]/g, '"')
    .replace(/[‘’‚]/g, "'")
    .replace(/\\\r?\n/g, ' ')
    .replace(/\s+/g, ' ');
  return unquoted(plain.trim());
}

function termsOf(filter: string): Term[] {
  const terms: Term[] = [];
  let readTo = 0;
  for (const [text, name = '', operator = '', value = ''] of filter.matchAll(termPattern)) {
    terms.push({ text: text.trim(), name, operator, value: value.replace(/[,;]$/, '') });
    readTo += text.length;
  }
  if (readTo === filter.length) return terms;
  return refuse(
    filter.slice(readTo),
    'a term is a field, an operator and a value, such as num_gpus>=2. Write a space in a value as _ or quote it: gpu_name=RTX_4090',
  );
}

function fieldOf(term: Term): { field: string; kind: FieldKind } {
  const name = term.name.toLowerCase();
  const field = fieldAliases.get(name) ?? name;
  const kind = offerFields.get(field);
  if (kind !== undefined) return { field, kind };
  const known = [...fieldAliases.keys(), ...offerFields.keys()].sort();
  const help = didYouMean(name, known) || ` The fields are ${known.join(', ')}.`;
  return refuse(term.text, `offers have no field "${oneLine(term.name, 40)}".${help}`);
}

function operatorOf(term: Term): Condition['op'] {
  const spelt = term.operator.replaceAll(' ', '').toLowerCase();
  const op = spellings.find(([, each]) => each.includes(spelt))?.[0];
  if (op === undefined) return refuse(term.text, 'the operators are <, <=, >, >=, =, !=, in and notin');
  if (!term.value.startsWith('[') || op === 'in' || op === 'notin') return op;
  if (op === 'eq' || op === 'neq') return op === 'eq' ? 'in' : 'notin';
  return refuse(term.text, 'a list goes with in or notin');
}

/** Undefined when the field cannot hold it. */
function scalarOf(text: string, field: string, kind: FieldKind): Scalar | undefined {
  if (/^(none|null)$/i.test(text)) return null;
  switch (kind) {
    case 'number': {
      const amount = (readNumber(text) ?? Number.NaN) * (fieldMultipliers.get(field) ?? 1);
      // 16.1 × 1000 is not 16100 in floating point.
      return Number.isFinite(amount) ? Number(amount.toPrecision(15)) : undefined;
    }
    case 'flag':
      return /^(true|false|1|0)$/i.test(text) ? /^(true|1)$/i.test(text) : undefined;
    case 'driver':
      return driverNumber(text) ?? undefined;
    case 'release':
      return /^\d+(\.\d+)?$/.test(text) ? text : undefined;
    case 'text':
      return field === 'geolocation' && text.length === 2 ? text.toUpperCase() : text.replaceAll('_', ' ');
  }
}

function conditionOf(term: Term, field: string, kind: FieldKind): Condition {
  const op = operatorOf(term);
  const read = (typed: string): Scalar => {
    const text = unquoted(typed.trim());
    if (text === '') return refuse(term.text, 'the value is missing');
    if (/["'[\]]/.test(text)) return refuse(term.text, 'a quote or a bracket is not closed');
    if (/[=<>]/.test(text)) return refuse(term.text, 'give each term one value, and put a space between terms');
    const value = scalarOf(text, field, kind);
    return value === undefined ? refuse(term.text, `${term.name} takes ${expected[kind]}`) : value;
  };
  if (op === 'in' || op === 'notin') {
    const items = term.value.replace(/^\[(.*)\]$/, '$1').match(/(?:"[^"]*"|[^,])+/g) ?? [];
    const value = items.filter((item) => item.trim() !== '').map(read);
    return value.length > 0 ? { field, op, value } : refuse(term.text, 'the list is empty');
  }
  const value = read(term.value);
  const isOrdered = kind !== 'flag' && kind !== 'text' && value !== null;
  if (!isOrdered && op !== 'eq' && op !== 'neq') refuse(term.text, 'this compares only with =, !=, in or notin');
  return { field, op, value };
}

/** The terms as they were typed. A field and operator that come twice keep the later value. */
function readTerms(filter: string): FilterTerm[] {
  let terms = [...defaultTerms];
  // Vast's SDK understands regions only beside `georegion=true`, so a filter that was written for it has that term.
  for (const term of termsOf(tidied(filter)).filter(({ name }) => name !== 'georegion')) {
    const { field, kind } = fieldOf(term);
    if (/^(any|\*|\?)$/i.test(term.value)) {
      if (operatorOf(term) !== 'eq') refuse(term.text, `to lift a condition, write ${term.name}=any`);
      terms = terms.filter((each) => each.field !== field);
      continue;
    }
    const condition = conditionOf(term, field, kind);
    const isReplaced = (each: FilterTerm): boolean =>
      each.field === field && (each.op === condition.op || defaultTerms.includes(each));
    terms = [...terms.filter((each) => !isReplaced(each)), { ...condition, text: term.text }];
  }
  return terms;
}

/** Regions and names become country codes. An unknown place stays as it is, because a stored filter may hold one. */
function withCountries(term: FilterTerm): FilterTerm {
  if (term.field !== 'geolocation') return term;
  const codes = [term.value].flat().flatMap((place): Scalar[] => placesIn(String(place)) ?? [place]);
  const [only = null, ...more] = codes;
  if (term.op !== 'in' && term.op !== 'notin' && more.length === 0) return { ...term, op: term.op, value: only };
  return { ...term, op: term.op === 'eq' || term.op === 'in' ? 'in' : 'notin', value: [...new Set(codes)] };
}

/** Reads a filter in the syntax of `vastai search offers`, its defaults included. Throws an Error that names a bad term. */
export const parseOfferFilter = (filter: string): FilterTerm[] => readTerms(filter).map(withCountries);

/** The same, for a search, which fails with a ProviderError. */
export function conditionsIn(filter: string): FilterTerm[] {
  try {
    return parseOfferFilter(filter);
  } catch (error) {
    throw new ProviderError('rejected', `Cannot search offers: ${messageOf(error)}`);
  }
}

function problemOf(read: () => unknown): string | null {
  try {
    read();
    return null;
  } catch (error) {
    return messageOf(error);
  }
}

/** Why no search can be made with a filter, or null. */
export const syntaxProblem = (filter: string): string | null => problemOf(() => readTerms(filter));

/** What is wrong with a new filter, or null: its syntax, or a place that does not exist. */
export const filterProblem = (filter: string): string | null =>
  problemOf(() => {
    for (const { text, value } of readTerms(filter).filter(({ field }) => field === 'geolocation')) {
      const unknown = [value].flat().find((place) => place !== null && placesIn(String(place)) === null);
      if (unknown !== undefined) refuse(text, unknownPlace(oneLine(String(unknown), 40)));
    }
  });
