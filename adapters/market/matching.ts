import type { Condition, Scalar } from './filter.js';
import { driverNumber, offerFields } from './filter-fields.js';
import { numberIn, type Row } from './rows.js';

/** Fields that a reply spells differently from a search. */
const readers: Record<string, (row: Row) => unknown> = {
  verified: (row) => {
    const verification = row.verification ?? row.verified;
    return typeof verification === 'string' ? verification === 'verified' : verification;
  },
  datacenter: (row) => row.datacenter ?? (row.hosting_type === undefined ? undefined : row.hosting_type === 1),
  external: (row) => row.external ?? false,
  reliability: (row) => row.reliability ?? row.reliability2,
  reliability2: (row) => row.reliability2 ?? row.reliability,
  ask_contract_id: (row) => row.ask_contract_id ?? row.id,
  ubuntu_version: (row) => row.ubuntu_version ?? row.os_version,
  driver_version: (row) => row.driver_vers ?? (row.driver_version && driverNumber(String(row.driver_version))),
};

function isSame(field: string, actual: unknown, wanted: Scalar): boolean {
  if (wanted === null) return actual === null;
  if (typeof wanted === 'boolean') return (actual === true || actual === 1) === wanted;
  if (offerFields.get(field) !== 'text') return numberIn(actual) === Number(wanted);
  const text = String(actual).replaceAll('_', ' ').toLowerCase();
  // A place comes as "Texas, US" and is searched by its country.
  const names = field === 'geolocation' ? [text, text.split(',').at(-1) ?? ''] : [text];
  return names.some((name) => name.trim() === String(wanted).toLowerCase());
}

function holds(row: Row, condition: Condition): boolean {
  const { field, op } = condition;
  const actual = (readers[field] ?? ((each) => each[field]))(row);
  // A field that replies do not carry is left to the market.
  if (actual === undefined) return true;
  const wanted = [condition.value].flat();
  // What is not known is not known to differ either: a machine of no location may be in an excluded country.
  if (actual === null && !wanted.includes(null)) return false;
  if (op === 'eq' || op === 'in') return wanted.some((each) => isSame(field, actual, each));
  if (op === 'neq' || op === 'notin') return !wanted.some((each) => isSame(field, actual, each));
  // The tolerance keeps a price that we summed ourselves from missing its limit by a rounding error.
  const excess = (numberIn(actual) ?? Number.NaN) - Number(condition.value);
  return { gt: excess > 1e-9, gte: excess >= -1e-9, lt: excess < -1e-9, lte: excess <= 1e-9 }[op];
}

/** Whether an offer passes, given as a row in the names and units of Vast's API. */
export const matches = (row: Row, conditions: readonly Condition[]): boolean =>
  conditions.every((condition) => holds(row, condition));
