/** Joins sentences with one full stop between them, whether or not they bring their own. Empty ones are left out. */
export function sentences(...parts: readonly (string | false)[]): string {
  const given = parts.filter((part): part is string => part !== false && part !== '');
  return given.map((part, index) => (index < given.length - 1 ? part.replace(/\.$/, '') : part)).join('. ');
}
